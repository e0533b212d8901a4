#!/usr/bin/env bash
# Makes the .deb, the two archives, their checksums and the licence notices: pack.sh BUILT OUT
set -euo pipefail

built=$(realpath "${1:?}")
out=$(realpath "${2:?usage: pack.sh BUILT OUT}")
cd "$(dirname "$0")/../.."
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$("$built/lumbridge" --version | cut -d' ' -f2)
notices=THIRD-PARTY-NOTICES.txt
mkdir -p "$work/made" "$out"
python3 packaging/dist/notices.py >"$work/made/$notices"

stage() {
  packaging/stage.sh "$1" "$built" "$2"
  cp "$work/made/$notices" "$2/share/doc/lumbridge"
}

archive() {
  local name
  name=lumbridge-$1-$version-$(uname -m)-linux
  stage "$1" "$work/$name"
  tar --create --gzip --sort=name --owner=0 --group=0 --file "$work/made/$name.tar.gz" -C "$work" "$name"
  # `host install` checks an archive against the file beside it.
  (cd "$work/made" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
}

# It has no maintainer scripts, so installing, upgrading and removing it touch no process and no home.
deb() {
  local root=$work/deb linked
  stage desktop "$root/usr"
  install -D -m 644 -t "$root/usr/lib/systemd/user" packaging/systemd/lumbridge.service
  mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
  gzip -9n "$root"/usr/share/man/man1/*
  {
    printf '%s\n\n' "Lumbridge is under the MIT licence, below, or LICENSE-APACHE, as you choose." \
      "$notices has the licences of what is built into it."
    cat LICENSE-MIT
  } >"$root/usr/share/doc/lumbridge/copyright"

  mkdir "$work/debian" "$root/DEBIAN"
  touch "$work/debian/control"
  linked=$(cd "$work" && dpkg-shlibdeps --warnings=1 -O "$root"/usr/bin/* | sed 's/^shlibs:Depends=//')
  sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
    -e "s/@LINKED@/$linked/; s/@KILOBYTES@/$(du -sk "$root" | cut -f1)/" \
    packaging/dist/control >"$root/DEBIAN/control"
  (cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
  dpkg-deb --root-owner-group -Zxz --build "$root" "$work/made" >/dev/null
}

archive desktop
archive server
deb
(cd "$work/made" && sha256sum ./*.deb ./*.tar.gz >SHA256SUMS)
mv "$work"/made/* "$out"
ls "$out"

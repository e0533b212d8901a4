#!/usr/bin/env bash
# Lays built executables out under a prefix, with their man pages, completions and manual.
# Usage: stage.sh (desktop | server) BUILT PREFIX
set -euo pipefail

kind=${1:?} built=${2:?} prefix=${3:?usage: stage.sh (desktop | server) BUILT PREFIX}
source=$(dirname "$0")/..
share=$prefix/share
mkdir -p "$prefix/bin" "$share"/{man/man1,doc/lumbridge} \
  "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}

install -m 755 "$built"/lumbridge{,-runtime,-keeper} "$prefix/bin"
"$built/lumbridge" reference --man "$share/man/man1"
"$built/lumbridge" completions bash >"$share/bash-completion/completions/lumbridge"
"$built/lumbridge" completions zsh >"$share/zsh/site-functions/_lumbridge"
"$built/lumbridge" completions fish >"$share/fish/vendor_completions.d/lumbridge.fish"
# With the files that the manual gives as its references, where its links expect them.
tar -cf - -C "$source" README.md CONTRIBUTING.md LICENSE-MIT LICENSE-APACHE docs examples proto \
  crates/harness/manifests packaging/system-packages.txt |
  tar -xf - --no-same-owner --no-same-permissions -C "$share/doc/lumbridge"

if [[ $kind == desktop ]]; then
  install -m 755 "$built/lumbridge-ui" "$prefix/bin"
  if [[ $(uname) == Linux ]]; then
    install -D -m 644 -t "$share/applications" "$source/packaging/linux/lumbridge.desktop"
    install -D -m 644 -t "$share/icons/hicolor/scalable/apps" "$source/packaging/lumbridge.svg"
  fi
fi

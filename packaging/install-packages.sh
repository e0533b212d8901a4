#!/usr/bin/env bash
# Installs the missing system packages of the named groups: install-packages.sh GROUP...
set -euo pipefail

here=$(dirname "$0")
list=$here/system-packages.txt
groups=" $* "
rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$here/../Cargo.toml")
declare -a wanted=() missing=()

fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

no_rust() {
  fail "Lumbridge needs Rust $rust or later, and $1" "install it from https://rustup.rs, or run \`rustup update\`"
}

is_new_enough() {
  [[ $1 == [0-9]* ]] && printf '%s\n' "$rust" "$1" | sort -CV
}

is_installed() {
  dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Debian's stable releases keep a recent Rust for their browsers, in packages that end in -web.
rust_packages() {
  local suffix version
  for suffix in "" -web; do
    version=$(LC_ALL=C apt-cache policy "rustc$suffix" | sed -n 's/^ *Candidate: //p')
    if is_new_enough "$version"; then
      printf '%s ' "rustc$suffix" "cargo$suffix"
      [[ $groups != *" lint "* ]] || printf '%s ' "rustfmt$suffix" "rust$suffix-clippy"
      return
    fi
  done
  return 1
}

# That Rust comes as a security update. Debian's installer adds their source, and debootstrap does not.
add_security_updates() {
  local codename file=/etc/apt/sources.list.d/debian-security.list
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  [[ -n $codename && ! -e $file ]] && grep -qx ID=debian /etc/os-release || return 0
  ! grep -rqs "^[^#]*$codename-security" /etc/apt/sources.list{,.d} || return 0
  echo "Adding Debian's security updates as $file, for a recent Rust"
  echo "deb http://deb.debian.org/debian-security $codename-security main" | as_root tee "$file" >/dev/null
  as_root apt-get update -qq || true
  rust_packages >/dev/null || as_root rm "$file"
}

while read -r group packages; do
  if [[ $groups == *" $group "* ]]; then
    read -ra names <<<"$packages"
    wanted+=("${names[@]}")
  fi
done <"$list"

lacks_rust=false
if [[ $groups == *" build "* ]]; then
  version=$(rustc --version 2>/dev/null | cut -d' ' -f2) || lacks_rust=true
  $lacks_rust || is_new_enough "$version" || no_rust "this is $version"
fi

if ! command -v apt-get >/dev/null; then
  ! $lacks_rust || no_rust "there is no rustc"
  if [[ $(uname) == Linux ]]; then
    echo "note: this system has no apt-get; if something is missing, $list names Debian's packages" >&2
  fi
  exit 0
fi

if [[ $groups == *" lint "* ]] && is_installed rustc-web; then
  wanted+=(rustfmt-web rust-web-clippy)
fi
for package in "${wanted[@]}"; do
  is_installed "$package" || missing+=("$package")
done
((${#missing[@]} > 0)) || $lacks_rust || exit 0

if ((EUID != 0)) && ! command -v sudo >/dev/null; then
  fail "packages are missing, and there is no sudo" "as root, run: $0 $*"
fi
# One unreachable source must not stop the others from serving.
as_root apt-get update -qq || true
if $lacks_rust; then
  rust_packages >/dev/null || add_security_updates
  packages=$(rust_packages) || no_rust "this system's packages have none"
  read -ra names <<<"$packages"
  missing+=("${names[@]}")
fi

echo "Installing ${missing[*]}"
# The tests start their own sshd. Debian's package would also open this machine to the network.
if [[ " ${missing[*]} " == *" openssh-server "* ]]; then
  switch=/etc/ssh/sshd_not_to_be_run
  as_root mkdir -p /etc/ssh
  echo "Lumbridge's tests installed sshd. Remove this file to let it serve." | as_root tee "$switch" >/dev/null
  echo "The system's sshd stays off until $switch is removed."
fi
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null

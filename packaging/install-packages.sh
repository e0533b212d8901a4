#!/usr/bin/env bash
# Installs the missing system packages of the named groups: install-packages.sh GROUP...
set -euo pipefail

list=$(dirname "$0")/system-packages.txt
declare -a wanted=() missing=() as_root=()

while read -r group packages; do
  if [[ " $* " == *" $group "* ]]; then
    read -ra names <<<"$packages"
    wanted+=("${names[@]}")
  fi
done <"$list"

if ! command -v apt-get >/dev/null; then
  if [[ $(uname) == Linux ]]; then
    echo "note: this system has no apt-get; if something is missing, $list names Debian's packages" >&2
  fi
  exit 0
fi

for package in "${wanted[@]}"; do
  if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
    missing+=("$package")
  fi
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "error: these packages are missing, and there is no sudo: ${missing[*]}" >&2
    echo "hint: as root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing ${missing[*]}"
# One unreachable source must not stop the others from serving.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null

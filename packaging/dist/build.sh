#!/usr/bin/env bash
# Builds the executables that are shipped, and prints their folder. zig links them against an old
# glibc, so that they run on older distributions than this one.
set -euo pipefail
cd "$(dirname "$0")/../.."

glibc=2.28
target=${CARGO_TARGET_DIR:-$PWD/target}
triple=$(uname -m)-unknown-linux-gnu
export PATH=$target/tools/bin:$PATH

if [[ ! -x $target/tools/bin/cargo-zigbuild ]]; then
  python3 -m venv "$target/tools"
  pip install --quiet cargo-zigbuild==0.24.1 ziglang==0.15.2 >&2
fi
cargo zigbuild --locked --profile dist --package lumbridge --target "$triple.$glibc" "$@" >&2
echo "$target/$triple/dist"

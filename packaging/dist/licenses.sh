#!/usr/bin/env bash
# Checks every dependency's licence against deny.toml.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools=${CARGO_TARGET_DIR:-$PWD/target}/tools
export PATH=$PATH:$tools/bin
command -v cargo-deny >/dev/null || cargo install --locked --debug --root "$tools" cargo-deny@0.19.0
cargo deny --locked check licenses

#!/usr/bin/env bash
# Builds the fuzzer into target/fuzz: build.sh [CARGO-FLAG...]
set -euo pipefail
cd "$(dirname "$0")/../.."

export RUSTC_WORKSPACE_WRAPPER=$PWD/tests/fuzz/instrument.sh
exec cargo build --release --locked --target-dir "${CARGO_TARGET_DIR:-target}/fuzz" \
  --package lumbridge-fuzz --example fuzz --features lumbridge-fuzz/libfuzzer "$@"

#!/usr/bin/env bash
# Stands in for rustc on our own crates, and adds the counters that guide libFuzzer. Stable Rust has
# all of these flags. Dependencies get none, so the search stays on the code that we wrote.
set -euo pipefail

case ${CARGO_CRATE_NAME:-} in
  '' | build_script_build) exec "$@" ;;
  # No target runs it. It is here only because the usage crate also makes reports.
  lumbridge_api) exec "$@" -Copt-level=0 ;;
esac

exec "$@" -Copt-level=1 -Ccodegen-units=1 -Cdebug-assertions -Coverflow-checks -Cpasses=sancov-module \
  -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table,trace-compares}

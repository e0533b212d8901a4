#!/usr/bin/env bash
# Runs what build.sh built, one target at a time: run.sh SECONDS [TARGET...]
# Each goes on from the corpus that its last run left. Fails if anything was found.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 2
}

work=${CARGO_TARGET_DIR:-target}/fuzz
fuzzer=$work/release/examples/fuzz
declare -a known=(tests/fuzz/seeds/*)
known=("${known[@]##*/}")
[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || fail "\"${1:-}\" is not a number of seconds" "run: make fuzz SECONDS=300"
declare -i seconds=$1 status=0
shift
(($# > 0)) || set -- "${known[@]}"
for target; do
  [[ " ${known[*]} " == *" $target "* ]] || fail "there is no target \"$target\"" "choose among: ${known[*]}"
done
[[ -x $fuzzer ]] || fail "$fuzzer is not built" "run: make fuzz"

# Journals are synced, which is quickest in memory.
scratch=$(mktemp -d /dev/shm/lumbridge-fuzz.XXXXXX 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT

TIMEFORMAT='cpu: %U %S'
printf '%-11s %8s %8s %11s %7s %7s %9s\n' TARGET SECONDS CPU EXECUTIONS EDGES CORPUS FINDINGS
for target; do
  corpus=$work/corpus/$target findings=$work/findings/$target log=$work/$target.log
  mkdir -p "$corpus" "$findings"
  # What was found last time is tried first, so it is reported until it is mended.
  find "$findings" -type f ! -name '*.txt' -exec mv -f {} "$corpus" \;
  find "$findings" -type f -delete
  {
    time TMPDIR=$scratch FUZZ_TARGET=$target FUZZ_FINDINGS=$findings "$fuzzer" \
      -max_total_time="$seconds" -max_len=4096 -len_control=20 -timeout=30 -rss_limit_mb=2048 \
      -report_slow_units=30 -entropic_scale_per_exec_time=1 -print_final_stats=1 \
      -dict="tests/fuzz/dictionaries/$target.dict" -artifact_prefix="$findings/" \
      "$corpus" "tests/fuzz/seeds/$target"
  } >"$log" 2>&1 || status=1
  found=$(find "$findings" -type f ! -name '*.txt' | wc -l)
  ((found == 0)) || status=1
  awk -v target="$target" -v found="$found" '
    $3 == "cov:" { edges = $4; corpus = $8 + 0 }
    $1 == "Done" { seconds = $5 }
    $1 == "stat::number_of_executed_units:" { runs = $2 }
    $1 == "cpu:" { cpu = $2 + $3 }
    END { printf "%-11s %8d %8.1f %11d %7d %7d %9d\n", target, seconds, cpu, runs, edges, corpus, found }
  ' "$log"
done

((status == 0)) || echo "error: not everything held; see $work/findings and $work/*.log" >&2
exit "$status"

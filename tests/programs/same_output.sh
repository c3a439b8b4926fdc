#!/usr/bin/env bash
# same_output.sh JOB EXPECTED [NAME=VALUE...]
# Without settings, records what the job prints in EXPECTED. With them, checks that it prints the same.
# A job puts "$@" before the program under test.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
job=$1 expected=$2
shift 2
mkdir work bindings
cd work

if (($# == 0)); then
  bash -euo pipefail "$job" env >"$expected" 2>&1 || fail "$(cat "$expected")"
  [[ -s $expected ]] || fail "the job printed nothing"
  exit
fi

bash -euo pipefail "$job" env LD_DEBUG=bindings LD_DEBUG_OUTPUT="$scratch/bindings/log" "$@" >../actual 2>&1 ||
  fail "exit status $?: $(tail -n 30 ../actual)"
diff "$expected" ../actual || fail "the output differs from that on glibc"
grep -rq "to .*/libarena.*symbol .malloc'" ../bindings || fail "the loader did not bind malloc to arena"

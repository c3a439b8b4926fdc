# shellcheck shell=bash
# Sourced by the tests that are shell scripts. The test runs in an empty directory, which is removed afterwards.
set -euo pipefail

# shellcheck disable=SC2034  # the tests use it
project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LC_ALL=C

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# ctest shows a test that exits with 77 as skipped.
skip() {
  echo "SKIPPED: $*" >&2
  exit 77
}

# expect_output TEXT COMMAND...: the command succeeds and prints just TEXT, counting standard error.
expect_output() {
  local expected=$1 actual
  shift
  actual=$("$@" 2>&1) || fail "'$*' exited with $?: $actual"
  [[ $actual == "$expected" ]] || fail "'$*' printed '$actual', not '$expected'"
}

# expect_match STATUS REGEX COMMAND...: the command exits with STATUS and what it prints matches.
expect_match() {
  local expected_status=$1 pattern=$2 actual status=0
  shift 2
  actual=$("$@" 2>&1) || status=$?
  ((status == expected_status)) || fail "'$*' exited with $status, not $expected_status: $actual"
  [[ $actual =~ $pattern ]] || fail "'$*' printed '$actual', which does not match '$pattern'"
}

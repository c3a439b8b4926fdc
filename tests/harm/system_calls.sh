#!/usr/bin/env bash
# system_calls.sh PROGRAM PLAIN_LIBRARY LIBRARY [SETTING...]: the table in docs/production.md has every system call that
# arena adds to a program. The plain library is loaded in its place for comparison, so that the loader's calls are equal.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
program=$1 plain=$2 library=$3 settings=("${@:4}")
strace -o /dev/null true 2>/dev/null || skip "strace cannot trace here"

# row START: the calls in the table's row that starts so.
row() {
  # shellcheck disable=SC2016  # Markdown's backticks
  grep "^| $1" "$project_root/docs/production.md" | cut -d '|' -f 3 | grep -o '`[a-z0-9_]*`' | tr -d '`' ||
    fail "the table has no row '$1'"
}

# trace FILE COMMAND...: a line with the name of each call.
trace() {
  strace -f -qq -e signal=none -o log env "${settings[@]}" "${@:2}" || fail "'${*:2}' failed"
  sed -nE 's/^[0-9]+ +([a-z0-9_]+)\(.*/\1/p' log | sort >"$1"
}

# expect_only ALLOWED_FILE COMMAND...: any other call is made no more often than without arena.
expect_only() {
  trace without LD_PRELOAD="$plain" "${@:2}"
  trace with LD_PRELOAD="$library" "${@:2}"
  comm -13 without with | uniq >added
  grep -qx mmap added || grep -qx madvise added || fail "the trace shows no call of arena's"
  if grep -vxFf "$1" added >unlisted; then fail "'${*:2}' makes calls that the table lacks: $(xargs <unlisted)"; fi
}

row 'one thread' >one_thread
{ cat one_thread && row 'several threads, or'; } >several_threads
{ cat several_threads && row 'several threads, once'; } >rescheduled

expect_only one_thread "$program"
expect_only one_thread ARENA_SOFT_LIMIT=32MiB "$program"
expect_only one_thread ARENA_HELPER_THREAD=off "$program" threads
expect_only several_threads ARENA_RETURN_DELAY=10ms "$program" threads
expect_only several_threads ARENA_RETURN_DELAY=10ms ARENA_HELPER_THREAD=always "$program"
expect_only rescheduled "$program" threads rescheduled
expect_only one_thread ARENA_HELPER_THREAD=off "$program" threads rescheduled

#!/usr/bin/env bash
# at_exit.sh PROGRAM_DIRECTORY LIBRARY: what ARENA_STATS prints.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
subject=$1/subject library=$2

for design in tiered arenas per-thread one-lock; do
  export ARENA_DESIGN=$design
  for linkage in shared fully_static; do
    expect_match 0 "^arena: statistics of process [0-9]+, design $design. +64.0 MiB  live.* 1024 +655[0-9]{2} .*mmap [1-9]" \
      env ARENA_STATS=1 "${subject}_$linkage" leak
    expect_match 0 '^\{"version":1,.*"live_bytes":671[0-9]{5},.*\]\}$' env ARENA_STATS=json "${subject}_$linkage" leak
  done
done
unset ARENA_DESIGN
expect_match 0 ' live, in 655[0-9]{2} blocks' env ARENA_STATS=1 "${subject}_checked" leak
expect_output 64 "${subject}_fully_static" monitor
expect_output '' "${subject}_shared" leak

# cat closes standard error in an atexit handler.
expect_match 0 '^arena: statistics' env ARENA_STATS=1 LD_PRELOAD="$library" cat /dev/null

# A reader that has gone does not change the exit status.
mkfifo pipe
# shellcheck disable=SC2094  # the first descriptor only lets the second open
exec 3<>pipe 4>pipe 3<&-
ARENA_STATS=1 "${subject}_shared" leak 2>&4 || fail "a broken pipe ended the program with $?"

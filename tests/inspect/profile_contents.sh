#!/usr/bin/env bash
# profile_contents.sh PROGRAM_DIRECTORY: what pprof shows. Sampling is random; each range is over 5 deviations wide.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
subject=$1/subject
pprof=$(go tool -n pprof 2>/dev/null) || skip "go tool pprof is not installed"

# profile [SETTING...] PROGRAM ARGUMENT
profile() {
  rm -f heap.*
  expect_output '' env ARENA_PROFILE=heap "$@"
}

show() { "$pprof" -top -unit=MB -nodefraction=0 "$@" heap.* >top; }

# expect_value COLUMN FUNCTION LEAST MOST, where column 1 is the function's own and 4 includes its callees'.
expect_value() {
  awk -v column="$1" -v name="$2" -v least="$3" -v most="$4" \
    '$NF == name { value = $column + 0; found = value >= least && value <= most } END { exit !found }' top ||
    fail "$2 is not from $3 to $4: $(cat top)"
}

expect_leak() {
  show
  [[ $(grep -A1 'flat%' top) == *planted_leak ]] || fail "the leak is not on top: $(cat top)"
  expect_value 1 planted_leak 57.6 70.4
  expect_value 4 main 57.6 70.4
}

for linkage in checked fully_static; do
  profile "${subject}_$linkage" leak
  expect_leak
done
for design in arenas per-thread one-lock tiered; do
  profile ARENA_DESIGN=$design "${subject}_shared" leak
  expect_leak
done
show -sample_index=alloc_space
expect_value 1 short_lived 225 275
show -sample_index=inuse_objects -unit=minimum
expect_value 1 planted_leak 59000 72000

profile ARENA_PROFILE_SIGNAL=PROF "${subject}_shared" threads
show
expect_value 1 planted_leak 230 282

for rate in 1 64KiB; do
  profile ARENA_PROFILE_RATE=$rate "${subject}_shared" other_calls
  show
  expect_value 1 zeroed_leak 13 25
  expect_value 1 aligned_leak 24 72
  expect_value 1 grown 39.9 40.1
done

profile ARENA_PROFILE_RATE=1 "${subject}_shared" tiny_blocks
show
expect_value 1 tiny_leak 24 37

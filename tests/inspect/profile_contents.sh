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

show() { "$pprof" -top -unit=MB -nodefraction=0 "$@" "$(find . -name 'heap.*' ! -name 'heap.*.*')" >top; }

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

profile "${subject}_shared" peak
show -sample_index=peak_space
expect_value 1 at_the_peak 100 100
expect_value 1 planted_leak 57.6 70.4
if grep after_the_peak top; then fail "what came after the peak counts towards it"; fi
show
expect_value 1 after_the_peak 40 40
expect_output 'alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt] peak_space/bytes' \
  sed -n '/^Samples:/ { n; p }' <("$pprof" -raw heap.* 2>/dev/null)

# A thread that already runs is sampled from the switch on, with whole stacks, and nothing before or after it is.
expect_only_the_leak() {
  show
  expect_value 1 planted_leak 57.6 70.4
  expect_value 4 leak_before_and_after 57.6 70.4
  if grep -E 'zeroed_leak|aligned_leak' top; then fail "it sampled while it was off"; fi
}
for design in arenas per-thread one-lock tiered; do
  profile ARENA_DESIGN=$design ARENA_PROFILE_ACTIVE=off ARENA_PROFILE_SIGNAL=USR2 "${subject}_shared" by_signal
  expect_only_the_leak
done
for linkage in shared checked fully_static; do
  profile ARENA_PROFILE= "${subject}_$linkage" by_call
  expect_only_the_leak
done
profile ARENA_PROFILE= "${subject}_shared" by_file
expect_only_the_leak

# At the first rate, the next sample would be a TiB away.
profile ARENA_PROFILE_RATE=1T "${subject}_shared" by_rate
show
expect_value 1 planted_leak 57.6 70.4

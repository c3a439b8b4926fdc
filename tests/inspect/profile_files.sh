#!/usr/bin/env bash
# profile_files.sh PROGRAM_DIRECTORY LIBRARY: when and where profiles are written.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
subject=$1/subject_shared library=$2

# expect_profiles COUNT STEM
expect_profiles() {
  local files=("$2"*) file
  ((${#files[@]} == $1)) || fail "expected $1 profiles, and found: ${files[*]}"
  for file in "${files[@]}"; do
    [[ $file =~ ^$2\.[0-9]+$ ]] || fail "$file is not named after a process"
    grep -q 'arena heap profile, version 1' "$file" || fail "$file is no profile"
  done
}

expect_output '' env ARENA_PROFILE=family "$subject" children
expect_profiles 3 family

expect_output '' env ARENA_PROFILE='moved away' "$subject" wander
expect_profiles 1 'moved away'

expect_output '' env ARENA_PROFILE=asked "$subject" on_request
expect_profiles 1 asked
grep -q planted_leak named || fail "the profile with the given name lacks the leak"

# The signal finds the program in read(), which goes on.
coproc env ARENA_PROFILE=idle ARENA_PROFILE_SIGNAL=usr2 "$subject" idle
sleeper=$COPROC_PID input=${COPROC[1]}
read -r -u "${COPROC[0]}"
kill -USR2 "$sleeper"
until [[ -e idle.$sleeper ]]; do
  kill -0 "$sleeper" || fail "the signal ended the program"
  sleep 0.01
done
exec {input}>&-
wait "$sleeper" || fail "the signal disturbed the program"
expect_profiles 1 idle

# Here it finds threads anywhere in the allocator, also with its one lock held.
expect_output '' env ARENA_DESIGN=one-lock ARENA_PROFILE=busy ARENA_PROFILE_SIGNAL=PROF timeout 60 "$subject" threads
expect_profiles 1 busy

# One line, however many writes fail, and no change to the exit status.
one_line=$'^arena: cannot write the heap profile [^\n]*'
expect_match 0 "$one_line"'no such directory\): /[^ ]*/missing/heap\.[0-9]+$' \
  env ARENA_PROFILE=missing/heap ARENA_PROFILE_SIGNAL=PROF "$subject" threads
expect_match 0 "$one_line\$" env ARENA_PROFILE=missing/heap LD_PRELOAD="$library" cat /dev/null
expect_match 0 "${one_line}file too large" prlimit --fsize=100 env ARENA_PROFILE=limited "$subject" leak
expect_output '' find . -name 'limited*'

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
    [[ $file =~ ^$2\.[0-9]+(\.[0-9]+)?$ ]] || fail "$file is not named after a process"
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
expect_profiles 2 idle
cmp "idle.$sleeper" "idle.$sleeper.1" || fail "the dump is not the latest profile"

# Here it finds threads anywhere in the allocator, also with its one lock held.
expect_output '' env ARENA_DESIGN=one-lock ARENA_PROFILE=busy ARENA_PROFILE_SIGNAL=PROF timeout 60 "$subject" threads
expect_profiles "$(find . -name 'busy*' | wc -l)" busy

numbers_of() { find . -name "$1.*.*" | sed 's/.*\.//' | sort -n | xargs; }

# A forked child counts its own dumps.
expect_output '' env ARENA_PROFILE=forked ARENA_PROFILE_SIGNAL=USR2 "$subject" dump_then_fork
expect_output '1 1 2' numbers_of forked

# Only growth is dumped, and only the newest 100 dumps stay.
expect_output '' env ARENA_PROFILE=growing ARENA_PROFILE_INTERVAL='25 MiB' "$subject" cycles
expect_output '1 2 3 4' numbers_of growing
expect_output '' env ARENA_PROFILE=capped ARENA_PROFILE_INTERVAL=1M "$subject" cycles
expect_output "$(seq -s ' ' 6 105)" numbers_of capped
expect_profiles 101 capped

# Armed and never switched on, it leaves nothing. The signal that switches it on dumps nothing.
expect_output '' env ARENA_PROFILE=armed ARENA_PROFILE_ACTIVE=off ARENA_PROFILE_INTERVAL=1M "$subject" cycles
expect_output '' find . -name 'armed*'
expect_output '' env ARENA_PROFILE=armed ARENA_PROFILE_ACTIVE=off ARENA_PROFILE_SIGNAL=USR2 "$subject" dump_then_fork
expect_output '1 1' numbers_of armed

# One line, however many writes fail, and no change to the exit status.
one_line=$'^arena: cannot write the heap profile [^\n]*'
expect_match 0 "$one_line"'no such directory\): /[^ ]*/missing/heap\.[0-9]+$' \
  env ARENA_PROFILE=missing/heap ARENA_PROFILE_SIGNAL=PROF "$subject" threads
expect_match 0 "$one_line\$" env ARENA_PROFILE=missing/heap LD_PRELOAD="$library" cat /dev/null
expect_match 0 "${one_line}file too large" prlimit --fsize=100 env ARENA_PROFILE=limited "$subject" leak
expect_output '' find . -name 'limited*'

# A write that fails loses no earlier profile.
rm named
expect_match 0 "${one_line}file too large" env ARENA_PROFILE=full ARENA_PROFILE_SIGNAL=USR2 "$subject" disk_fills
expect_profiles 2 full
for file in full* named*; do grep -q planted_leak "$file" || fail "$file is no longer whole"; done

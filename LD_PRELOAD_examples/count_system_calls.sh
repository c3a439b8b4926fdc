#!/usr/bin/env bash
# Counts a command's lock and memory system calls, on glibc's malloc and on arena.
# Usage: count_system_calls.sh [COMMAND...]
set -eu
(($#)) || set -- stress-ng --quiet --malloc 1 --malloc-pthreads 4 --malloc-ops 4000 --malloc-max 2000
count=(strace -c -f -e 'trace=futex,mmap,munmap,mremap,madvise,mprotect,brk')

echo "glibc:" >&2
"${count[@]}" "$@"

# -E preloads the command alone. LD_PRELOAD in front of strace would preload strace as well.
echo "arena:" >&2
"${count[@]}" -E LD_PRELOAD="$(arena-run printenv LD_PRELOAD)" "$@"

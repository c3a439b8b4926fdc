#!/usr/bin/env bash
# exports.sh LIBRARY PROGRAM...: the library has every C function of jemalloc and gperftools that concerns a block.
# One that it lacked would reach the owner's library, with a block that is not that library's. The names are those of
# the newest releases, and of the installed libraries that the programs are linked to.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

exports() { nm --dynamic --defined-only --format=just-symbols "$@" | grep -v -e '^$' -e ':$' | sort -u; }

left_to_owner=(
  '_Z.*'                                                              # C++, where MallocExtension has its own tests
  'MallocHook_.*' 'HeapProfiler.*' IsHeapProfilerRunning GetHeapProfile # they see no block of arena's
  mmap mmap64 mremap munmap sbrk                                      # wrapped for the hooks, in older releases
  'TCMalloc.*' tcmalloc_sys_alloc RunningOnValgrind 'heap_leak_checker_.*' ProfilingIsEnabledForAllThreads
  'je_test_hooks_.*' 'smallocx_.*' malloc_conf_2_conf_harder          # private, or experimental
  '__(malloc|free|realloc|memalign)_hook'                             # for glibc before 2.34, and they lead to malloc
  '__(start|stop)_.*' _init _fini _end _edata __bss_start             # the linker's
)

mapfile -t installed < <(ldd "${@:2}" | awk '$1 ~ /^lib(je|tc)malloc/ { print $3 }')
((${#installed[@]} == 2)) || fail "the programs are not linked to jemalloc and gperftools: ${installed[*]}"
{ grep -v '^#' "$project_root/tests/compat/newest_exports.txt" | xargs -n 1 && exports "${installed[@]}"; } |
  grep -vxEf <(printf '%s\n' "${left_to_owner[@]}") | sort -u >wanted
expect_output '' comm -23 wanted <(exports "$1")

/* Programs that give up privileges or system calls, and kernels that do less than they are asked. */
#include <errno.h>
#include <linux/capability.h>
#include <malloc.h>

#include "harm/filter.h"

/* Enough to be worth huge pages, and every way to get and return a large block. */
static void use_the_heap_in_every_way(void) {
  for (int round = 0; round < 3; ++round) free(calloc(1, kMiB));
  void* list = allocate_list(64 * kMiB, 1000);
  void* growing = NULL;
  for (size_t bytes = 100; bytes < 512 * kMiB; bytes *= 16) CHECK(growing = realloc(growing, bytes));
  free(growing);
  free(used(8 * kMiB));
  free(aligned_alloc(kMiB, kMiB));
  free_list(list);
  malloc_trim(0);
}

static void allow_only_the_calls_of_one_thread(void) {
  const unsigned for_glibc = has(kArena) ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW;
  struct sock_filter rules[] = {WHICH_CALL,
                                ALLOW(mmap),
                                ALLOW(munmap),
                                ALLOW(mremap),
                                ALLOW(mprotect),
                                ALLOW(madvise),
                                ALLOW(futex),
                                ALLOW(clock_gettime),
                                ALLOW(exit_group),
                                ON(brk, for_glibc),
                                ON(getrandom, for_glibc),
                                OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
  confine(rules, COUNT(rules));
}

CASE(one_thread_needs_only_the_calls_for_memory, kAnyMalloc, "") {
  allow_only_the_calls_of_one_thread();
  use_the_heap_in_every_way();
}

static void allow_only_the_calls_of_several_threads(void) {
  struct sock_filter rules[] = {WHICH_CALL,          ALLOW(mmap),          ALLOW(munmap),
                                ALLOW(mremap),       ALLOW(mprotect),      ALLOW(madvise),
                                ALLOW(futex),        ALLOW(clock_gettime), ALLOW(membarrier),
                                ALLOW(clone),        ALLOW(clone3),        ALLOW(rt_sigprocmask),
                                ALLOW(rt_sigaction), ALLOW(rseq),          ALLOW(set_robust_list),
                                ALLOW(exit),         ALLOW(exit_group),    OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
  confine(rules, COUNT(rules));
}

CASE(the_helper_needs_only_membarrier_and_what_any_thread_does, kArena, "ARENA_RETURN_DELAY=10ms") {
  allow_only_the_calls_of_several_threads();
  for (int round = 0; round < 3; ++round) CHECK(pthread_join(start(grow_heap, NULL), NULL) == 0);
  use_the_heap_in_every_way();
}

static pthread_barrier_t step;

static void* work_confined(void* unused) {
  grow_heap(NULL);
  pthread_barrier_wait(&step);
  pthread_barrier_wait(&step);
  grow_heap(NULL);
  pthread_barrier_wait(&step);
  pthread_barrier_wait(&step); /* for ever */
  return unused;
}

/* glibc's malloc reads a file under /proc when it first shrinks a thread's heap. */
CASE(threads_need_no_more_when_the_helper_is_off, kArena, "ARENA_HELPER_THREAD=off") {
  pthread_barrier_init(&step, NULL, 2);
  start(work_confined, NULL);
  pthread_barrier_wait(&step);
  allow_only_the_calls_of_one_thread();
  pthread_barrier_wait(&step);
  pthread_barrier_wait(&step);
  use_the_heap_in_every_way();
}

/* glibc makes setgid apply to every thread, and aborts if one lacks the capability that another has. */
CASE(a_daemon_gives_up_root_after_joining_its_worker, kRoot, "") {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct kept[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID, 0}};
  free(malloc(1));
  CHECK(pthread_join(start(grow_heap, NULL), NULL) == 0);
  if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 || setuid(kNobody) != 0) skip_because("the user cannot be changed here");
  CHECK(syscall(SYS_capset, &header, kept) == 0 && setgid(kNobody) == 0);
}

static void answer_madvise_with(unsigned error) {
  struct sock_filter rules[] = {WHICH_CALL, ON(madvise, SECCOMP_RET_ERRNO | error), OTHERWISE(SECCOMP_RET_ALLOW)};
  confine(rules, COUNT(rules));
}

static void make_madvise_do_nothing(void) { answer_madvise_with(0); }
static void make_madvise_fail(void) { answer_madvise_with(ENOSYS); }

static void check_calloc_gives_zeros(void) {
  static const char zeros[4096];
  static char* blocks[4096];
  const size_t sizes[] = {2 * kMiB, 1024, 20 * 1024, 256 * 1024, 6 * kMiB};
  for (size_t turn = 0; turn < 2 * COUNT(sizes); ++turn) {
    const size_t bytes = sizes[turn / 2];
    const size_t count = bytes > kMiB ? 1 : 4 * kMiB / bytes;
    const bool is_sparse = turn % 2 == 0 && bytes > 16384;
    for (size_t i = 0; i < count; ++i) blocks[i] = memset(malloc(bytes), 7, is_sparse ? 16384 : bytes);
    for (size_t i = 0; i < count; ++i) free(blocks[i]);
    if (!is_sparse) malloc_trim(0);
    for (size_t i = 0; i < count; ++i) {
      blocks[i] = calloc(1, bytes);
      for (size_t at = 0; at < bytes; at += 1024) CHECK(memcmp(blocks[i] + at, zeros, 1024) == 0);
    }
    for (size_t i = 0; i < count; ++i) free(blocks[i]);
  }
}

/* As under qemu-user before 7.1, which is there from the process's start. */
CASE(calloc_gives_zeros_where_madvise_does_nothing, kAnyMalloc, "") {
  start_again_after(make_madvise_do_nothing);
  check_calloc_gives_zeros();
}

CASE(calloc_gives_zeros_once_madvise_fails, kAnyMalloc, "") {
  check_calloc_gives_zeros();
  make_madvise_fail();
  check_calloc_gives_zeros();
}

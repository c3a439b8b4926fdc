/* Locked memory, and the parameters of mallopt that real-time programs rely on. */
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "harm/cases.h"

/* glibc's other name for it. In a static program, a strong reference could bring in glibc's malloc. */
extern int __libc_mallopt(int parameter, int value) __attribute__((weak));

/* Short, so that a case can sleep past it. */
#define SHORT_DELAY "ARENA_RETURN_DELAY=40ms"
static void sleep_past_the_delay(void) { sleep_for(0.15); }

CASE(a_small_program_can_lock_its_memory_under_the_usual_limit, kUnchecked, "") {
  free(malloc(1));
  if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * kMiB, 8 * kMiB}) != 0) skip_because("the limit is lower here");
  if (geteuid() == 0 && setuid(kNobody) != 0) skip_because("the user cannot be changed here");
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  free(used(kMiB));
  free_list(allocate_list(kMiB, 100));
}

static long faults(void) {
  struct rusage usage;
  CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
  return usage.ru_minflt + usage.ru_majflt;
}

static void lock_memory(void) {
  CHECK(mallopt(M_TRIM_THRESHOLD, -1) == 1 && mallopt(M_MMAP_MAX, 0) == 1 && mallopt(M_ARENA_MAX, 1) == 1);
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) skip_because("so much memory cannot be locked here");
}

/* The main thread's stack is locked only as far as it has grown. */
static void touch_stack(void) {
  char stack[128 * 1024];
  memset(stack, 1, sizeof stack);
}

static void* work_without_faults(void* unused) {
  static void* blocks[400];
  touch_stack();
  free(used(32 * kMiB));
  const long before = faults();
  for (int round = 0; round < 5; ++round) {
    if (round % 3 == 0) sleep_past_the_delay();
    for (size_t i = 0; i < COUNT(blocks); ++i) blocks[i] = used(100 + i * 200);
    for (size_t i = 0; i < COUNT(blocks); ++i) free(blocks[i]);
    free(realloc(memset(calloc(1, kMiB), 1, kMiB), 4 * kMiB));
  }
  CHECK(faults() == before);
  return unused;
}

CASE(the_real_time_recipe_leaves_no_page_fault, kRoot | kUnchecked, SHORT_DELAY) {
  lock_memory();
  work_without_faults(NULL);
}

CASE(the_real_time_recipe_leaves_no_page_fault_beside_a_thread, kRoot | kUnchecked, SHORT_DELAY) {
  start_sleeper();
  lock_memory();
  work_without_faults(NULL);
}

CASE(the_real_time_recipe_leaves_no_page_fault_in_a_thread, kRoot | kUnchecked, SHORT_DELAY) {
  lock_memory();
  CHECK(pthread_join(start(work_without_faults, NULL), NULL) == 0);
}

/* Of 24 MiB that are freed. */
static long bytes_kept(void) {
  const long before = resident_bytes();
  free_list(allocate_list(24 * kMiB, 4000));
  sleep_past_the_delay();
  free(malloc(100000));
  return resident_bytes() - before;
}

CASE(a_trim_threshold_of_minus_one_keeps_all_free_memory, kAnyMalloc, SHORT_DELAY) {
  start_sleeper();
  CHECK(mallopt(M_TRIM_THRESHOLD, -1) == 1);
  CHECK(bytes_kept() >= 22 * kMiB);
}

CASE(a_trim_threshold_keeps_that_much_free_memory, kAnyMalloc, SHORT_DELAY) {
  CHECK(mallopt(M_TRIM_THRESHOLD, 64 * kMiB) == 1);
  CHECK(bytes_kept() >= 22 * kMiB);
}

CASE(mallopt_works_by_its_other_name, kAnyMalloc, SHORT_DELAY) {
  CHECK(__libc_mallopt != NULL && __libc_mallopt(M_TRIM_THRESHOLD, -1) == 1);
  CHECK(bytes_kept() >= 22 * kMiB);
}

/* Debian 11 has no mallinfo2. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

CASE(with_no_mappings_allowed_a_block_gets_none_of_its_own, kAnyMalloc, "") {
  CHECK(mallopt(M_MMAP_MAX, 0) == 1);
  void* growing = NULL;
  for (size_t bytes = kMiB; bytes <= 16 * kMiB; bytes *= 2) CHECK(growing = realloc(growing, bytes));
  CHECK(malloc(300 * kMiB) != NULL);
  CHECK(mallinfo().hblks == 0);
}

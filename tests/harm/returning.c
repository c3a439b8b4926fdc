/* Memory goes back while the program is idle, on the real clock. */
#include <stdatomic.h>
#include <threads.h>

#include "harm/cases.h"

enum { kFreedBytes = 32 * kMiB, kMayStay = 4 * kMiB };

/* Every other block goes first, so that the slabs empty late. */
static void free_much(void) {
  void* list = allocate_list(kFreedBytes, 1000);
  for (void** block = list; block != NULL && *block != NULL; block = *block) {
    void** next = *block;
    *block = *next;
    free(next);
  }
  free_list(list);
}

/* The memory must come back in any case. A busy machine may keep the helper from running, so the two seconds have to be
 * met in one of a few attempts. */
static void check_memory_goes_back(void (*work)(void), int threads_with_helper) {
  const long before = resident_bytes();
  for (int attempt = 0; attempt < 5; ++attempt) {
    work();
    const double freed_at = seconds();
    CHECK(living_threads() == threads_with_helper);
    AWAIT(resident_bytes() < before + kMayStay);
    if (seconds() - freed_at <= 2) return;
  }
  CHECK(!"the memory is back within two seconds");
}

CASE(memory_goes_back_beside_a_thread_that_never_allocates, kHelper | kUnchecked, "") {
  start_sleeper();
  check_memory_goes_back(free_much, 3);
}

static atomic_int is_asked;

static int free_much_when_asked(void* unused) {
  for (;; is_asked = 0) {
    AWAIT(is_asked);
    free_much();
  }
  return unused != NULL;
}

static void ask(void) {
  is_asked = 1;
  AWAIT(!is_asked);
}

CASE(memory_goes_back_from_a_sleeping_c11_thread_after_earlier_threads, kHelper | kUnchecked, "") {
  thrd_t thread;
  end_sleeper(start_sleeper());
  CHECK(thrd_create(&thread, free_much_when_asked, NULL) == thrd_success && thrd_detach(thread) == thrd_success);
  check_memory_goes_back(ask, 3);
}

static void check_with_one_thread(void) { check_memory_goes_back(free_much, 2); }

CASE(memory_goes_back_with_one_thread_if_the_helper_is_always_there, kArena | kUnchecked,
     "ARENA_HELPER_THREAD=always") {
  end_sleeper(start_sleeper());
  check_with_one_thread();
}

CASE(memory_goes_back_in_a_child_if_the_helper_is_always_there, kArena | kUnchecked, "ARENA_HELPER_THREAD=always") {
  CHECK(living_threads() == 2);
  CHECK(status_of_child(check_with_one_thread) == 0);
}

/* No helper is left to do it later. */
static void* free_much_and_end(void* unused) {
  free_much();
  return unused;
}

CASE(memory_goes_back_when_the_last_thread_has_ended, kArena | kUnchecked, "") {
  const long before = resident_bytes();
  CHECK(pthread_join(start(free_much_and_end, NULL), NULL) == 0);
  AWAIT(resident_bytes() < before + kFreedBytes / 2);
}

/* The helper thread exists only while the program has a second thread of its own. With the delay that most of these
 * cases set, a helper that merely got bored would stay for the whole case. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>
#include <time.h>

#include "harm/cases.h"

#define SLOW_HELPER "ARENA_RETURN_DELAY=1h"

/* The kernel lets only a process with one thread do this, as it does with a new user namespace. A thread that has ended
 * counts a moment longer. */
static void check_alone(void) {
  CHECK(living_threads() == 1);
  AWAIT(unshare(CLONE_THREAD) == 0 || errno != EINVAL);
}

static pthread_t start_detached(void* (*work)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  CHECK(pthread_create(&thread, &attributes, work, argument) == 0);
  return thread;
}

CASE(a_process_with_one_thread_gets_no_other, kAnyMalloc, "") {
  grow_heap(NULL);
  check_alone();
}

static atomic_int heap_has_grown;

static void* grow_and_stay(void* unused) {
  grow_heap(NULL);
  heap_has_grown = 1;
  for (;;) pause();
  return unused;
}

CASE(allocating_starts_no_thread, kAnyMalloc, SLOW_HELPER) {
  free(malloc(1));
  start_sleeper();
  const int before = living_threads();
  start(grow_and_stay, NULL);
  AWAIT(heap_has_grown);
  grow_heap(NULL);
  CHECK(living_threads() == before + 1);
  CHECK(before == (has(kHelper) ? 3 : 2));
}

CASE(there_is_no_helper_when_it_is_off, kAnyMalloc, "ARENA_HELPER_THREAD=off") {
  start(grow_and_stay, NULL);
  AWAIT(heap_has_grown);
  grow_heap(NULL);
  CHECK(living_threads() == 2);
}

CASE(alone_after_each_last_pthread_join, kAnyMalloc, SLOW_HELPER) {
  free(malloc(1));
  for (int round = 0; round < 5; ++round) {
    const struct Sleeper sleeper = start_sleeper();
    CHECK(pthread_join(start(grow_heap, NULL), NULL) == 0);
    end_sleeper(sleeper);
    check_alone();
  }
}

CASE(alone_after_the_joins_that_do_not_wait_for_ever, kAnyMalloc, SLOW_HELPER) {
  free(malloc(1));
  const pthread_t thread = start(grow_heap, NULL);
  AWAIT(pthread_tryjoin_np(thread, NULL) == 0);
  check_alone();
  const struct timespec limit = {time(NULL) + 1000, 0};
  CHECK(pthread_timedjoin_np(start(grow_heap, NULL), NULL, &limit) == 0);
  check_alone();
}

static int grow_and_return(void* unused) { return grow_heap(unused) == NULL ? -7 : 0; }

static int grow_and_exit(void* unused) { thrd_exit(grow_and_return(unused)); }

CASE(alone_after_thrd_join, kAnyMalloc, SLOW_HELPER) {
  free(malloc(1));
  const thrd_start_t bodies[] = {grow_and_return, grow_and_exit};
  for (size_t i = 0; i < COUNT(bodies); ++i) {
    thrd_t thread;
    int result = 0;
    CHECK(thrd_create(&thread, bodies[i], NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
    check_alone();
  }
}

static void* grow_and_leave(void* result) { pthread_exit(grow_heap(result)); }

CASE(alone_after_a_thread_that_exits_or_is_cancelled, kAnyMalloc, SLOW_HELPER) {
  void* result = NULL;
  free(malloc(1));
  CHECK(pthread_join(start(grow_and_leave, &result), &result) == 0 && result == &result);
  check_alone();
  const pthread_t thread = start(grow_and_stay, NULL);
  AWAIT(heap_has_grown);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  check_alone();
}

CASE(alone_after_a_thread_that_never_allocates, kAnyMalloc, SLOW_HELPER) {
  const struct Sleeper sleeper = start_sleeper();
  grow_heap(NULL);
  end_sleeper(sleeper);
  check_alone();
}

CASE(alone_after_a_thread_that_could_not_start, kAnyMalloc, SLOW_HELPER) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, (size_t)1 << 60) == 0);
  CHECK(pthread_create(&thread, &attributes, grow_heap, NULL) != 0);
  check_alone();
}

CASE(alone_once_detached_threads_have_ended, kAnyMalloc, SLOW_HELPER) {
  free(malloc(1));
  start_detached(grow_heap, NULL);
  AWAIT(living_threads() == 1);
  CHECK(pthread_detach(start(grow_heap, NULL)) == 0);
  AWAIT(living_threads() == 1);
}

static void work_with_a_thread_and_be_alone(void) {
  grow_heap(NULL);
  check_alone();
  CHECK(pthread_join(start(grow_heap, NULL), NULL) == 0);
  check_alone();
}

CASE(the_child_of_a_threaded_process_is_alone, kAnyMalloc, SLOW_HELPER) {
  start(grow_and_stay, NULL);
  AWAIT(heap_has_grown);
  CHECK(status_of_child(work_with_a_thread_and_be_alone) == 0);
}

static pthread_barrier_t wave;

static void* only_free(void* list) {
  free_list(list);
  pthread_barrier_wait(&wave);
  return NULL;
}

CASE(the_process_ends_when_main_leaves_after_threads_that_only_free, kAnyMalloc, SLOW_HELPER) {
  enum { kThreads = 16 };
  pthread_barrier_init(&wave, NULL, kThreads + 1);
  CHECK(pthread_join(start(grow_heap, NULL), NULL) == 0);
  for (size_t round = 0; round < 16; ++round) {
    for (size_t i = 0; i < kThreads; ++i) start_detached(only_free, allocate_list(64 * (4 * i + round % 4), 64));
    pthread_barrier_wait(&wave);
  }
  pthread_exit(NULL);
}

static pthread_t main_thread;

static void* outlive_main(void* unused) {
  CHECK(pthread_join(main_thread, NULL) == 0);
  CHECK(pthread_join(start(grow_heap, NULL), NULL) == 0);
  return unused;
}

CASE(the_process_ends_with_a_thread_that_outlives_main, kAnyMalloc, SLOW_HELPER) {
  main_thread = pthread_self();
  start_detached(outlive_main, NULL);
  pthread_exit(grow_heap(NULL));
}

CASE(a_helper_that_is_always_there_keeps_no_process_alive, kAnyMalloc, "ARENA_HELPER_THREAD=always") {
  pthread_exit(grow_heap(NULL));
}

static void* block_signal_and_stay(void* signals) {
  CHECK(pthread_sigmask(SIG_BLOCK, signals, NULL) == 0);
  return grow_and_stay(NULL);
}

/* The signal is not blocked when the helper starts, and would kill the process if the helper took it. */
CASE(the_helper_takes_no_signal, kAnyMalloc, "") {
  sigset_t signals;
  int signal = 0;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  start(block_signal_and_stay, &signals);
  AWAIT(heap_has_grown);
  CHECK(pthread_sigmask(SIG_BLOCK, &signals, NULL) == 0 && kill(getpid(), SIGUSR1) == 0);
  CHECK(sigwait(&signals, &signal) == 0 && signal == SIGUSR1);
}

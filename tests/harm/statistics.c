/* Looking at the heap works in any state of the process, and does nothing else to it. */
#include <arena.h>
#include <malloc.h>

#include "harm/filter.h"

#pragma weak arena_stats_read

/* Under a filter arena does not dare to call mincore, and depends on /proc. */
static void install_a_filter(void) {
  struct sock_filter rules[] = {WHICH_CALL, ON(mincore, SECCOMP_RET_KILL_PROCESS), OTHERWISE(SECCOMP_RET_ALLOW)};
  confine(rules, COUNT(rules));
}

/* The bounds leave room for huge pages and the allocator's own records. */
static void check_statistics(void) {
  arena_stats stats;
  allocate_list(16 * kMiB, 1024);
  CHECK(arena_stats_read(&stats, sizeof stats) == sizeof stats);
  CHECK(stats.live_bytes >= 16 * kMiB && stats.live_bytes < 24 * kMiB);
  CHECK(stats.resident_bytes >= 16 * kMiB && stats.resident_bytes < 28 * kMiB);
}

static void become_nobody(void) {
  if (setuid(kNobody) != 0) skip_because("the user cannot be changed here");
}

CASE(statistics_are_right_after_setuid, kArena | kRoot, "") {
  become_nobody();
  check_statistics();
}

CASE(statistics_are_right_after_setuid_under_a_filter, kArena | kRoot, "") {
  install_a_filter();
  become_nobody();
  check_statistics();
}

static pthread_t main_thread;

static void* check_after_main(void* unused) {
  CHECK(pthread_join(main_thread, NULL) == 0);
  sleep_for(0.05); /* the kernel lets go of its memory just after */
  check_statistics();
  _exit(0);
  return unused;
}

static void leave_main_and_check(void) {
  main_thread = pthread_self();
  start(check_after_main, NULL);
  pthread_exit(NULL);
}

CASE(statistics_are_right_after_main_has_ended, kArena, "") { leave_main_and_check(); }

CASE(statistics_are_right_after_main_has_ended_under_a_filter, kArena, "") {
  install_a_filter();
  leave_main_and_check();
}

static void* report_while_cancelled(void* has_returned) {
  pthread_cancel(pthread_self());
  churn();
  malloc_stats();
  malloc_trim(0);
  *(bool*)has_returned = true;
  pthread_testcancel();
  return NULL;
}

CASE(malloc_stats_is_no_cancellation_point, kAnyMalloc, "") {
  bool has_returned = false;
  void* result = NULL;
  CHECK(pthread_join(start(report_while_cancelled, &has_returned), &result) == 0);
  CHECK(has_returned && result == PTHREAD_CANCELED);
}

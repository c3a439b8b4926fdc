/* The helper thread runs as the process did at its start, and not as the thread that happened to start it. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "harm/cases.h"

static pid_t start_helper(void) {
  const struct Sleeper sleeper = start_sleeper();
  const pid_t helper = another_thread(sleeper.id);
  CHECK(helper != 0);
  return helper;
}

static void stay_on_one_core(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* To lower a nice value takes a privilege. */
CASE(the_helper_inherits_no_nice_value, kHelper | kRoot, "") {
  const int at_start = getpriority(PRIO_PROCESS, 0);
  if (setpriority(PRIO_PROCESS, 0, at_start + 1) != 0 || setpriority(PRIO_PROCESS, 0, at_start) != 0) {
    skip_because("a nice value cannot be lowered here");
  }
  CHECK(setpriority(PRIO_PROCESS, 0, at_start + 3) == 0);
  const pid_t helper = start_helper();
  AWAIT(getpriority(PRIO_PROCESS, helper) == at_start);
}

static void check_policy_is_not_inherited(int policy) {
  const int at_start = sched_getscheduler(0);
  const struct sched_param priority = {sched_get_priority_min(policy)};
  if (pthread_setschedparam(pthread_self(), policy, &priority) != 0) skip_because("the policy is refused here");
  const pid_t helper = start_helper();
  AWAIT(sched_getscheduler(helper) == at_start);
  CHECK(sched_getscheduler(0) == policy);
}

CASE(the_helper_inherits_no_batch_policy, kHelper, "") { check_policy_is_not_inherited(SCHED_BATCH); }

CASE(the_helper_inherits_no_real_time_policy, kHelper | kRoot, "") { check_policy_is_not_inherited(SCHED_FIFO); }

CASE(the_helper_inherits_no_affinity, kHelper, "") {
  cpu_set_t at_start;
  cpu_set_t cores;
  CHECK(sched_getaffinity(0, sizeof at_start, &at_start) == 0);
  if (CPU_COUNT(&at_start) < 2) skip_because("it needs two cores");
  stay_on_one_core();
  const pid_t helper = start_helper();
  AWAIT(sched_getaffinity(helper, sizeof cores, &cores) == 0 && CPU_EQUAL(&cores, &at_start));
}

/* As under taskset. */
CASE(the_helper_stays_on_the_cores_that_the_process_started_on, kHelper, "") {
  cpu_set_t cores;
  start_again_after(stay_on_one_core);
  const pid_t helper = start_helper();
  sleep_for(0.1);
  CHECK(sched_getaffinity(helper, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1);
}

static atomic_int background_has_allocated;

static void* work_in_the_background(void* unused) {
  setpriority(PRIO_PROCESS, 0, 19);
  allocate_list(3 * kMiB, 4000);
  background_has_allocated = 1;
  for (;;) pause();
  return unused;
}

static void* spin(void* unused) {
  while (background_has_allocated) continue;
  return unused;
}

/* A helper as nice as the first thread to allocate would hold a heap while it waits for the core. */
CASE(calls_end_beside_a_nice_thread_and_a_busy_one_on_one_core, kAnyMalloc, "ARENA_RETURN_DELAY=40ms") {
  static void* blocks[kMiB / 32];
  stay_on_one_core();
  free(malloc(1));
  start(work_in_the_background, NULL);
  AWAIT(background_has_allocated);
  for (size_t i = 0; i < COUNT(blocks); ++i) blocks[i] = used(256);
  for (size_t i = 0; i < COUNT(blocks); ++i) {
    if (i % 32 != 0) free(blocks[i]);
  }
  start(spin, NULL);
  for (int call = 0; call < 5; ++call) {
    sleep_for(0.025);
    free(used(100));
  }
}

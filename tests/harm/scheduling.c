/* The helper thread drops what the program gave the thread that happened to start it, and keeps what the whole process
 * was started with. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harm/cases.h"

static pid_t start_helper(void) {
  const struct Sleeper sleeper = start_sleeper();
  const pid_t helper = another_thread(sleeper.id);
  CHECK(helper != 0);
  return helper;
}

static cpu_set_t present_core(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  return one;
}

static void stay_on_one_core(void) {
  const cpu_set_t one = present_core();
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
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

CASE(the_helper_inherits_no_policy_from_sched_setscheduler, kHelper, "") {
  CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
  CHECK(sched_getscheduler(start_helper()) == SCHED_OTHER);
}

CASE(the_helper_inherits_no_real_time_policy, kHelper | kRoot, "") { check_policy_is_not_inherited(SCHED_FIFO); }

/* All that the control group allows. The kernel is asked directly, so that arena does not hear of it. */
static cpu_set_t take_all_cores(void) {
  cpu_set_t cores;
  memset(&cores, 0xff, sizeof cores);
  CHECK(syscall(SYS_sched_setaffinity, 0, sizeof cores, &cores) == 0);
  CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
  if (CPU_COUNT(&cores) < 2) skip_because("it needs two cores");
  return cores;
}

static void check_helper_runs_on(cpu_set_t expected) {
  cpu_set_t cores;
  CHECK(sched_getaffinity(start_helper(), sizeof cores, &cores) == 0 && CPU_EQUAL(&cores, &expected));
}

CASE(the_helper_inherits_no_core_from_sched_setaffinity, kHelper, "") {
  const cpu_set_t all = take_all_cores();
  stay_on_one_core();
  check_helper_runs_on(all);
}

CASE(the_helper_inherits_no_core_from_pthread_setaffinity_np, kHelper, "") {
  const cpu_set_t all = take_all_cores();
  const cpu_set_t one = present_core();
  CHECK(pthread_setaffinity_np(pthread_self(), sizeof one, &one) == 0);
  check_helper_runs_on(all);
}

static pthread_t first_thread;

static void* check_once_alone(void* all_cores) {
  CHECK(pthread_join(first_thread, NULL) == 0);
  check_helper_runs_on(*(cpu_set_t*)all_cores);
  exit(0);
}

CASE(the_helper_inherits_no_core_from_a_threads_attributes, kHelper, "") {
  static cpu_set_t all;
  all = take_all_cores();
  const cpu_set_t one = present_core();
  pthread_attr_t attributes;
  pthread_t thread;
  first_thread = pthread_self();
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setaffinity_np(&attributes, sizeof one, &one) == 0);
  CHECK(pthread_create(&thread, &attributes, check_once_alone, &all) == 0);
  pthread_exit(NULL);
}

static void be_in_the_background(void) {
  stay_on_one_core();
  CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0 && sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
}

/* As under taskset, nice and chrt. */
CASE(the_helper_keeps_what_the_process_was_started_with, kHelper, "") {
  cpu_set_t cores;
  start_again_after(be_in_the_background);
  const pid_t helper = start_helper();
  sleep_for(0.1);
  CHECK(sched_getaffinity(helper, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1);
  CHECK(getpriority(PRIO_PROCESS, helper) == 19 && sched_getscheduler(helper) == SCHED_BATCH);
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

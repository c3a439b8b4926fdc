/* arena wraps a few functions of libc, and a program must not notice. It is linked to wrapper.c. */
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>

#include "harm/cases.h"

extern atomic_int threads_seen_by_wrapper;
extern int signal_at_second_thread;
extern int wrapper_uses_thrd_create;

CASE(another_wrapper_of_pthread_create_is_called_too, kAnyMalloc, "") {
  const struct Sleeper sleeper = start_sleeper();
  CHECK(threads_seen_by_wrapper >= 1 && living_threads() == (has(kHelper) ? 3 : 2));
  end_sleeper(sleeper);
  CHECK(living_threads() == 1);
}

CASE(another_wrapper_may_call_other_wrapped_functions, kAnyMalloc, "") {
  wrapper_uses_thrd_create = 1;
  const struct Sleeper sleeper = start_sleeper();
  CHECK(setegid(getegid()) == 0 && living_threads() == (has(kHelper) ? 3 : 2));
  end_sleeper(sleeper);
  CHECK(living_threads() == 1);
}

CASE(the_loaders_last_error_is_kept, kAnyMalloc, "") {
  CHECK(dlopen("no such library", RTLD_NOW) == NULL);
  CHECK(setgid(getgid()) == 0);
  CHECK(dlerror() != NULL);
}

/* glibc also has an older version of each, with other parameters. */
CASE(the_present_version_of_a_function_is_called, kAnyMalloc, "") {
  cpu_set_t one;
  cpu_set_t cores;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && pthread_setaffinity_np(pthread_self(), sizeof one, &one) == 0);
  CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_EQUAL(&cores, &one));
}

#ifdef __x86_64__
int old_sched_setaffinity(pid_t thread, const cpu_set_t* cores);
int old_pthread_setaffinity_np(pthread_t thread, const cpu_set_t* cores);
__asm__(".symver old_sched_setaffinity, sched_setaffinity@GLIBC_2.3.3");
__asm__(".symver old_pthread_setaffinity_np, pthread_setaffinity_np@GLIBC_2.3.3");

CASE(an_old_program_gets_the_old_version, kAnyMalloc, "") {
  static cpu_set_t all;
  cpu_set_t one;
  cpu_set_t cores;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_getaffinity(0, sizeof all, &all) == 0 && old_sched_setaffinity(0, &one) == 0);
  CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_EQUAL(&cores, &one));
  CHECK(old_pthread_setaffinity_np(pthread_self(), &all) == 0);
  CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_EQUAL(&cores, &all));
}
#endif

static atomic_int is_walking;

static int do_nothing(void* unused) { return unused != NULL; }

static void* call_for_the_first_time(void* unused) {
  AWAIT(is_walking);
  CHECK(setgid(getgid()) == 0);
  thrd_t thread;
  CHECK(thrd_create(&thread, do_nothing, NULL) == thrd_success && thrd_join(thread, NULL) == thrd_success);
  return unused;
}

static int join_while_walking(struct dl_phdr_info* library, size_t size, void* thread) {
  (void)library, (void)size;
  is_walking = 1;
  return pthread_join(*(pthread_t*)thread, NULL) == 0;
}

CASE(no_call_waits_for_a_thread_that_holds_the_loaders_lock, kAnyMalloc, "") {
  pthread_t thread = start(call_for_the_first_time, NULL);
  CHECK(dl_iterate_phdr(join_while_walking, &thread) == 1);
}

static pthread_t worker;
static atomic_int may_end;

static void* wait_until_told(void* unused) {
  AWAIT(may_end);
  return unused;
}

static void end_worker(void) {
  may_end = 1;
  CHECK(pthread_join(worker, NULL) == 0);
}

static void exit_at_once(int signal) {
  (void)signal;
  exit(0); /* NOLINT(bugprone-signal-handler): many programs do */
}

/* The second thread that the wrapper sees is the helper. */
CASE(exit_handlers_may_join_a_thread_after_a_signal_in_the_helpers_start, kHelper, "") {
  signal(SIGALRM, exit_at_once);
  signal_at_second_thread = SIGALRM;
  atexit(end_worker);
  CHECK(pthread_create(&worker, NULL, wait_until_told, NULL) == 0);
}

/* malloc is called under libc's locks, and exit and fork at any moment. Each case passes by ending. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/time.h>

#include "harm/cases.h"

static atomic_int has_opened;

/* The linker would warn of dlopen in the static program, which never gets here. */
static void* open_and_close(void* unused) {
  void* (*open_library)(const char*, int) = dlsym(RTLD_DEFAULT, "dlopen");
  free(malloc(1));
  for (;; has_opened = 1) dlclose(open_library("libm.so.6", RTLD_NOW));
  return unused;
}

static int allocate_for_library(struct dl_phdr_info* library, size_t size, void* unused) {
  (void)library, (void)size, (void)unused;
  return used(4000) == NULL;
}

static void walk_libraries(void) {
  start(open_and_close, NULL);
  while (!has_opened) sched_yield();
  for (int walk = 0; walk < 200; ++walk) dl_iterate_phdr(allocate_for_library, NULL);
}

/* Unwinders do this. */
CASE(a_walk_of_the_libraries_may_allocate_while_another_thread_opens_one, kAnyMalloc, "") {
  if (getauxval(AT_BASE) == 0) skip_because("a static program has no loader");
  for (int run = 0; run < 5; ++run) CHECK(status_of_child(walk_libraries) == 0);
}

static void* run_command(void* unused) {
  pclose(popen(":", "r"));
  return unused;
}

static void* start_short_threads(void* unused) {
  for (int kept = 0; kept < 8; ++kept) popen(":", "r");
  for (;;) pthread_join(start(run_command, NULL), NULL);
  return unused;
}

static void do_nothing(void) {}

/* From glibc 2.41 on, fork takes popen's lock after the handlers have run, and popen allocates under it. */
CASE(fork_ends_while_other_threads_call_popen, kAnyMalloc, "") {
  const double end = seconds() + (strverscmp(gnu_get_libc_version(), "2.41") >= 0 ? 4 : 0.1);
  free(malloc(1));
  for (int i = 0; i < 2; ++i) start(start_short_threads, NULL);
  while (seconds() < end) CHECK(status_of_child(do_nothing) == 0);
  _exit(0);
}

static void exit_at_once(int signal) {
  (void)signal;
  exit(0); /* NOLINT(bugprone-signal-handler): many programs do */
}

/* Nearly all of the time goes by inside the allocator, much of it with a lock held. */
static void allocate_until_the_signal(void) {
  static void* blocks[256];
  signal(SIGALRM, exit_at_once);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 300 + getpid() % 500}}, NULL);
  for (size_t i = 0;; ++i) {
    free(blocks[i % COUNT(blocks)]);
    blocks[i % COUNT(blocks)] = malloc(i % 4 == 0 ? 100000 : 16 + i % 7 * 16);
  }
}

static void allocate_two_blocks(void) {
  void* first = malloc(64);
  void* second = malloc(64);
  CHECK(first != second);
  free(first);
  free(second);
}

static void allocate_one_block_until_the_signal(void) {
  atexit(allocate_two_blocks);
  allocate_two_blocks();
  signal(SIGALRM, exit_at_once);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 100}}, NULL);
  for (;;) free(malloc(64));
}

/* glibc's own cache does not always survive this. */
CASE(exit_handlers_may_allocate_after_a_signal_in_the_fast_path, kArena, "") {
  for (int run = 0; run < 60; ++run) CHECK(status_of_child(allocate_one_block_until_the_signal) == 0);
}

static void allocate_beside_a_thread(void) {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm, NULL);
  start_sleeper();
  pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
  allocate_until_the_signal();
}

static void exit_from_handlers(void) {
  for (int run = 0; run < 10; ++run) {
    CHECK(status_of_child(allocate_until_the_signal) == 0);
    CHECK(status_of_child(allocate_beside_a_thread) == 0);
  }
}

CASE(exit_from_a_signal_handler_ends_the_process, kAnyMalloc, "") { exit_from_handlers(); }

CASE(exit_from_a_signal_handler_ends_a_process_that_prints_statistics, kAnyMalloc, "ARENA_STATS=1") {
  exit_from_handlers();
}

static void* end_at_any_moment(void* is_ending) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c): some programs do */
  *(atomic_int*)is_ending = 1;
  return NULL;
}

CASE(a_thread_may_be_cancelled_at_any_moment_of_its_end, kAnyMalloc, "") {
  for (int run = 0; run < 40; ++run) {
    atomic_int is_ending = 0;
    const pthread_t thread = start(end_at_any_moment, &is_ending);
    while (!is_ending) sched_yield();
    pthread_cancel(thread);
    CHECK(pthread_join(thread, NULL) == 0);
  }
}

static void name_a_profile(void) {
  static char directory[] = "/tmp/harm-XXXXXX";
  CHECK(mkdtemp(directory) != NULL && chdir(directory) == 0 && setenv("ARENA_PROFILE", "heap", 1) == 0);
}

CASE(exit_from_a_signal_handler_ends_a_process_that_writes_a_profile, kAnyMalloc, "") {
  char directory[64];
  start_again_after(name_a_profile);
  exit_from_handlers();
  CHECK(getcwd(directory, sizeof directory) != NULL && strncmp(directory, "/tmp/harm-", 10) == 0);
  execle("/bin/rm", "rm", "-r", directory, NULL, (char*[]){NULL});
  CHECK(!"the profiles can be removed");
}

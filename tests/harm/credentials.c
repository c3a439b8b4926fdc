/* libc changes the user and the groups in every thread, and aborts if their results differ. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "harm/cases.h"

static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {{0}};
  CHECK(syscall(SYS_capset, &header, none) == 0);
}

static bool has_capabilities(pid_t thread) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, thread};
  struct __user_cap_data_struct held[2] = {{0}};
  CHECK(syscall(SYS_capget, &header, held) == 0);
  return held[0].permitted != 0 || held[1].permitted != 0;
}

static atomic_int worker;

static void* drop_and_stay(void* unused) {
  drop_capabilities();
  worker = thread_id();
  for (;;) pause();
  return unused;
}

enum { kCalls = 11 };

static int change_credentials(int call) {
  const gid_t group = kNobody;
  switch (call) {
    case 0:
      return setuid(kNobody);
    case 1:
      return seteuid(kNobody);
    case 2:
      return setreuid(kNobody, kNobody);
    case 3:
      return setresuid(kNobody, kNobody, kNobody);
    case 4:
      return setgid(group);
    case 5:
      return setegid(group);
    case 6:
      return setregid(group, group);
    case 7:
      return setresgid(group, group, group);
    case 8:
      return setgroups(1, &group);
    case 9:
      return initgroups("root", group);
    default:
      return ((__typeof__(&setgid))dlsym(dlopen(LIBC_SO, RTLD_NOW), "setgid"))(group);
  }
}

static int tried_call;

static void be_refused_without_capabilities(void) {
  start(drop_and_stay, NULL);
  AWAIT(worker != 0);
  drop_capabilities();
  CHECK(change_credentials(tried_call) == -1 && errno == EPERM);
  if (has(kHelper)) CHECK(living_threads() == 3 && !has_capabilities(another_thread(worker)));
}

CASE(every_change_is_refused_once_the_programs_threads_have_dropped_their_capabilities, kRoot, "") {
  for (tried_call = 0; tried_call < kCalls; ++tried_call) CHECK(status_of_child(be_refused_without_capabilities) == 0);
}

CASE(so_it_is_with_one_thread_if_the_helper_is_always_there, kRoot, "ARENA_HELPER_THREAD=always") {
  drop_capabilities();
  CHECK(setgid(kNobody) == -1 && errno == EPERM);
}

CASE(a_change_starts_no_helper_where_there_was_none, kAnyMalloc, "") {
  CHECK(setgid(getgid()) == 0 && living_threads() == 1);
}

/* As a file server does for each request. */
CASE(memory_goes_back_while_the_user_is_changed_all_the_time, kHelper | kUnchecked, "ARENA_RETURN_DELAY=200ms") {
  start_sleeper();
  const long before = resident_bytes();
  free_list(allocate_list(8 * kMiB, 1000));
  for (int call = 0; call < 100; ++call) CHECK(seteuid(geteuid()) == 0);
  CHECK(living_threads() == 3);
  AWAIT(seteuid(geteuid()) == 0 && resident_bytes() < before + 2 * kMiB);
}

/* No fork handler runs for these, and the parent's helper is not theirs to end. */
CASE(a_child_of_vfork_or_clone_may_change_its_group, kAnyMalloc, "") {
  const struct Sleeper sleeper = start_sleeper();
  const pid_t helper = another_thread(sleeper.id);
  const gid_t group = getgid();
  int status = 0;
  pid_t child = vfork(); /* NOLINT(bugprone-unsafe-functions): programs do */
  if (child == 0) _exit(setgid(group));
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (child == 0) _exit(setgid(group));
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(another_thread(sleeper.id) == helper);
}

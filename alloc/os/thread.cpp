#include "os/thread.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <ctime>

#include "base/bits.hpp"
#include "os/keep_errno.hpp"

extern "C" {
[[gnu::weak]] extern char __libc_single_threaded;  // only glibc has it
}

namespace arena::os {
namespace {

// Beside the thread-local data. Under mlockall all of it is resident.
constexpr size_t kStackBytes = 128 * kKiB;

constinit pthread_key_t exit_key{};

}  // namespace

bool install(const Hooks& hooks) {
  const KeepErrno keep;
  return pthread_atfork(hooks.before_fork, hooks.after_fork_in_parent, hooks.after_fork_in_child) == 0 &&
         pthread_key_create(&exit_key, hooks.thread_exit) == 0;
}

bool watch_thread_exit() {
  const KeepErrno keep;
  return pthread_setspecific(exit_key, &exit_key) == 0;  // any value but null
}

[[gnu::weak]] int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*)) {
  return pthread_create(thread, attributes, run, nullptr);
}

bool start_thread(pthread_t& thread, void* (*run)(void*), size_t thread_local_bytes) {
  const KeepErrno keep;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes + align_up(thread_local_bytes, 64 * kKiB));

  // A new thread inherits the mask, so no signal can reach it even at its start.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = create_thread(&thread, &attributes, run) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

void join_thread(pthread_t thread) {
  const KeepErrno keep;
  int cancel_state = 0;  // joining is a cancellation point, and our callers must not be
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
}

// On Linux these calls concern the calling thread alone. musl's wrappers for the policy are stubs.
void become_ordinary_thread(const char* name) {
  prctl(PR_SET_NAME, name);
  cpu_set_t cores;
  const bool is_pinned = sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1;
  const bool has_policy = syscall(SYS_sched_getscheduler, 0) != SCHED_OTHER;
  const bool is_niced = getpriority(PRIO_PROCESS, 0) != 0;

  // Common filters, such as systemd's ~@resources, allow asking for these and kill on setting them.
  if ((!is_pinned && !has_policy && !is_niced) || prctl(PR_GET_SECCOMP) > 0) return;
  const sched_param no_priority{};
  if (has_policy) syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &no_priority);
  if (is_niced) setpriority(PRIO_PROCESS, 0, 0);
  std::memset(&cores, 0xff, sizeof cores);  // the kernel keeps those of the process's cpuset
  if (is_pinned) sched_setaffinity(0, sizeof cores, &cores);
}

bool is_only_thread() { return &__libc_single_threaded != nullptr && __libc_single_threaded != 0; }

int own_processor_clock() {
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

uint64_t processor_time(int clock) {
  const KeepErrno keep;
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace arena::os

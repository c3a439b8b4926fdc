#include "os/thread.hpp"

#include <sys/prctl.h>

#include <cstring>
#include <ctime>

#include "base/bits.hpp"
#include "os/atomic.hpp"
#include "os/keep_errno.hpp"
#include "os/signals.hpp"

namespace arena::os {
namespace {

// Beside the thread-local data. Under mlockall all of it is resident.
constexpr size_t kStackBytes = 128 * kKiB;

constinit pthread_key_t exit_key{};

constinit struct {
  Relaxed<bool> policy;
  Relaxed<bool> cores;
} has_changed;

// Not left to the new thread, which might never run beside a real-time one on a single core.
void drop_inherited_scheduling(pthread_t thread) {
  const sched_param no_priority{};
  if (has_changed.policy) pthread_setschedparam(thread, SCHED_OTHER, &no_priority);
  cpu_set_t cores;
  std::memset(&cores, 0xff, sizeof cores);  // the kernel keeps those of the process's cpuset
  if (has_changed.cores) pthread_setaffinity_np(thread, sizeof cores, &cores);
}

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

  const SignalsBlocked blocked;  // a new thread inherits the mask, so no signal can reach it even at its start
  const bool started = create_thread(&thread, &attributes, run) == 0;
  pthread_attr_destroy(&attributes);
  if (started) drop_inherited_scheduling(thread);
  return started;
}

void join_thread(pthread_t thread) {
  const KeepErrno keep;
  int cancel_state = 0;  // joining is a cancellation point, and our callers must not be
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
}

// The kernel shows a thread's clock only to the threads of its own process.
bool is_in_this_process(pthread_t thread) {
  const KeepErrno keep;
  clockid_t clock{};
  timespec time{};
  return pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &time) == 0;
}

void note_policy(int policy) {
  if (policy != SCHED_OTHER) has_changed.policy = true;
}

void note_cores(size_t bytes, const cpu_set_t* cores) {
  if (CPU_COUNT_S(bytes, cores) == 1) has_changed.cores = true;
}

void refuse_cancellation() {
  int before = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
}

void name_thread(const char* name) { prctl(PR_SET_NAME, name); }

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

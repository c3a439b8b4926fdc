// The calls by which a program gives a thread a policy or a core. Each is passed on, and noted so that the helper
// thread does not inherit the change. Only libc's own definition is sure to have made the system call that undoing it
// takes.
#include <utility>

#include "api/calls.hpp"
#include "api/wrapped.hpp"
#include "os/thread.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

// On x86-64, glibc keeps a version 2.3.3 of both calls, with no size and a set of 1,024 cores as the second argument.
// The loader binds every version to a symbol that has none, like ours. No set is as large as the lowest address of
// data.
template <typename Function, typename Thread>
int set_cores(wrapped::Next<Function> next, Thread thread, size_t bytes, const cpu_set_t* cores) {
#if defined(__GLIBC__) && defined(__x86_64__)
  if (bytes >= kMiB) cores = pointer_to<cpu_set_t>(std::exchange(bytes, sizeof(cpu_set_t)));
#endif
  const int result = next.function(thread, bytes, cores);
  if (result == 0 && next.is_libcs) os::note_cores(bytes, cores);
  return result;
}

template <typename Function, typename Thread>
int set_policy(wrapped::Next<Function> next, Thread thread, int policy, const sched_param* priority) {
  const int result = next.function(thread, policy, priority);
  if (result == 0 && next.is_libcs) os::note_policy(policy);
  return result;
}

}  // namespace

extern "C" {

int ARENA_WRAPPER(sched_setscheduler)(pid_t thread, int policy, const sched_param* priority) ARENA_LIBC {
  return set_policy(ARENA_NEXT(sched_setscheduler), thread, policy, priority);
}

int ARENA_WRAPPER(pthread_setschedparam)(pthread_t thread, int policy, const sched_param* priority) ARENA_LIBC {
  return set_policy(ARENA_NEXT(pthread_setschedparam), thread, policy, priority);
}

int ARENA_WRAPPER(sched_setaffinity)(pid_t thread, size_t bytes, const cpu_set_t* cores) ARENA_LIBC {
  return set_cores(ARENA_NEXT(sched_setaffinity), thread, bytes, cores);
}

int ARENA_WRAPPER(pthread_setaffinity_np)(pthread_t thread, size_t bytes, const cpu_set_t* cores) ARENA_LIBC {
  return set_cores(ARENA_NEXT(pthread_setaffinity_np), thread, bytes, cores);
}

}  // extern "C"

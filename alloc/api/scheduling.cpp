// The calls by which a program changes how its threads are scheduled. Each is passed on as it is, and noted so that the
// helper thread does not inherit the change. Only the shared libraries have these, as with threads.cpp.
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/calls.hpp"
#include "api/wrapped.hpp"
#include "include/arena.h"
#include "os/thread.hpp"

namespace os = arena::os;

extern "C" {

// Its result may be -1 in either case. One that is refused costs the helper a needless call.
ARENA_API int nice(int increment) ARENA_LIBC {
  os::note_nice(increment);
  return ARENA_NEXT(nice)(increment);
}

#ifdef __GLIBC__
using PriorityTarget = __priority_which_t;
#else
using PriorityTarget = int;
#endif

ARENA_API int setpriority(PriorityTarget which, id_t who, int value) ARENA_LIBC {
  const int result = ARENA_NEXT(setpriority)(which, who, value);
  if (result == 0) os::note_nice(value);
  return result;
}

ARENA_API int sched_setscheduler(pid_t thread, int policy, const sched_param* priority) ARENA_LIBC {
  const int result = ARENA_NEXT(sched_setscheduler)(thread, policy, priority);
  if (result != -1) os::note_policy(policy);
  return result;
}

ARENA_API int pthread_setschedparam(pthread_t thread, int policy, const sched_param* priority) ARENA_LIBC {
  const int error = ARENA_NEXT(pthread_setschedparam)(thread, policy, priority);
  if (error == 0) os::note_policy(policy);
  return error;
}

ARENA_API int sched_setaffinity(pid_t thread, size_t bytes, const cpu_set_t* cores) ARENA_LIBC {
  const int result = ARENA_NEXT(sched_setaffinity)(thread, bytes, cores);
  if (result == 0) os::note_cores(bytes, cores);
  return result;
}

ARENA_API int pthread_setaffinity_np(pthread_t thread, size_t bytes, const cpu_set_t* cores) ARENA_LIBC {
  const int error = ARENA_NEXT(pthread_setaffinity_np)(thread, bytes, cores);
  if (error == 0) os::note_cores(bytes, cores);
  return error;
}

}  // extern "C"

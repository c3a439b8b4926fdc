// pthread_create and thrd_create, so that the helper thread can start where the program starts one of its own. Only the
// shared libraries have these: in a static program there is no next definition to call.
#include <pthread.h>
#include <threads.h>

#include <cerrno>

#include "api/calls.hpp"
#include "api/watch.hpp"
#include "api/wrapped.hpp"
#include "front/lifecycle.hpp"
#include "os/thread.hpp"
#include "returning/helper.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global
using lifecycle::Routine;

// What a new thread does not take from its creator. It may be the one to start a later helper.
struct Scheduling {
  int policy = SCHED_OTHER;
  cpu_set_t cores{};
};

Scheduling scheduling_of(const pthread_attr_t* attributes) {
  Scheduling scheduling;
  int inherits = PTHREAD_INHERIT_SCHED;
  if (attributes == nullptr) return scheduling;
  pthread_attr_getinheritsched(attributes, &inherits);
  if (inherits == PTHREAD_EXPLICIT_SCHED) pthread_attr_getschedpolicy(attributes, &scheduling.policy);
#ifdef __GLIBC__
  pthread_attr_getaffinity_np(attributes, sizeof scheduling.cores, &scheduling.cores);
#endif
  return scheduling;
}

// The helper's start is hidden from the program's watches, and its own thread's is not.
template <typename Create>
int start_thread(Routine run, void* argument, Create create) {
  const int error = lifecycle::start_thread(
      [](void* context, Routine begin, void* start) { return (*static_cast<Create*>(context))(begin, start); }, &create,
      run, argument);
  const watch::Pause pause;
  if (error == 0 && !this_thread.is_inside) helper::start_if_wanted();
  return error;
}

}  // namespace

// In place of the weak one, which would call our own pthread_create.
int arena::os::create_thread(pthread_t* thread, const pthread_attr_t* attributes, Routine run) {
  return ARENA_NEXT(pthread_create)(thread, attributes, run, nullptr);
}

extern "C" {

ARENA_API int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, Routine run,
                             void* argument) ARENA_LIBC {
  const auto create = ARENA_NEXT(pthread_create);
  const Scheduling scheduling = scheduling_of(attributes);  // the new thread may destroy them
  const int error =
      start_thread(run, argument, [=](Routine begin, void* start) { return create(thread, attributes, begin, start); });
  if (error != 0) return error;
  os::note_policy(scheduling.policy);
  os::note_cores(sizeof scheduling.cores, &scheduling.cores);
  return 0;
}

// libc's own does not go through the symbol above. A C11 thread returns an int where a POSIX thread returns a pointer,
// in the same register, and ours only passes that on.
ARENA_API int thrd_create(thrd_t* thread, thrd_start_t run, void* argument) {
  const auto create = ARENA_NEXT(thrd_create);
  using Erased = void (*)();
  int result = thrd_success;
  start_thread(reinterpret_cast<Routine>(reinterpret_cast<Erased>(run)), argument, [&](Routine begin, void* start) {
    result = create(thread, reinterpret_cast<thrd_start_t>(reinterpret_cast<Erased>(begin)), start);
    return result == thrd_success ? 0 : EAGAIN;
  });
  return result;
}

}  // extern "C"

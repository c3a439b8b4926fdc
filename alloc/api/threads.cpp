// pthread_create and thrd_create, so that the helper thread can start where the program starts one of its own.
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <utility>

#include "api/calls.hpp"
#include "api/watch.hpp"
#include "api/wrapped.hpp"
#include "front/lifecycle.hpp"
#include "os/thread.hpp"
#include "returning/helper.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global
using lifecycle::Routine;

// Whether this thread is in the next definition of a wrapper here. Another library's may be built on the other wrapper,
// or start a thread of its own, and such a call is only passed on.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_creating = false;

template <typename Create, typename... Arguments>
int call_next(Create create, Arguments... arguments) {
  const bool was_creating = std::exchange(is_creating, true);
  const int result = create(arguments...);
  is_creating = was_creating;
  return result;
}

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
      [](void* context, Routine begin, void* start) { return call_next(*static_cast<Create*>(context), begin, start); },
      &create, run, argument);
  const watch::Pause pause;
  if (error == 0 && !this_thread.is_inside) helper::start_if_wanted();
  return error;
}

}  // namespace

// In place of the weak one, which would call our own wrapper. A fully static program has no table to find libc's in.
int arena::os::create_thread(pthread_t* thread, const pthread_attr_t* attributes, Routine run) {
  const auto create = ARENA_NEXT(pthread_create).function;
  return call_next(create != nullptr ? create : pthread_create, thread, attributes, run, nullptr);
}

extern "C" {

int ARENA_WRAPPER(pthread_create)(pthread_t* thread, const pthread_attr_t* attributes, Routine run,
                                  void* argument) ARENA_LIBC {
  const auto create = ARENA_NEXT(pthread_create).function;
  if (is_creating) return create(thread, attributes, run, argument);
  const Scheduling scheduling = scheduling_of(attributes);  // the new thread may destroy them
  const int error =
      start_thread(run, argument, [=](Routine begin, void* start) { return create(thread, attributes, begin, start); });
  if (error != 0) return error;
  os::note_policy(scheduling.policy);
  os::note_cores(sizeof scheduling.cores, &scheduling.cores);
  return 0;
}

// libc's own does not go through the symbol above. A C11 thread returns an int where a POSIX thread returns a pointer,
// in the same register, and ours only passes that on. Another library's, such as tinycthread's, is built on
// pthread_create, and has results of its own.
int ARENA_WRAPPER(thrd_create)(thrd_t* thread, thrd_start_t run, void* argument) {
  const auto next = ARENA_NEXT(thrd_create);
  const auto create = next.function;
  if (is_creating || !next.is_libcs) return create(thread, run, argument);
  using Erased = void (*)();
  int result = thrd_success;
  start_thread(reinterpret_cast<Routine>(reinterpret_cast<Erased>(run)), argument, [&](Routine begin, void* start) {
    result = create(thread, reinterpret_cast<thrd_start_t>(reinterpret_cast<Erased>(begin)), start);
    return result == thrd_success ? 0 : EAGAIN;
  });
  return result;
}

}  // extern "C"

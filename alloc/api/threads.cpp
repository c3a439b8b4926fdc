// pthread_create and thrd_create, so that the helper thread can start where the program starts one of its own. Only the
// shared libraries have these: in a static program there is no next definition to call.
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <cerrno>

#include "api/calls.hpp"
#include "api/watch.hpp"
#include "front/lifecycle.hpp"
#include "os/thread.hpp"
#include "returning/helper.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global
using lifecycle::Routine;

// Where we come after libc in the search order, only a library that was opened with RTLD_DEEPBIND calls us.
template <typename Function>
Function next_definition(Relaxed<Function>& known, const char* name) {
  if (known == nullptr) {
    const watch::Pause pause;
    void* found = dlsym(RTLD_NEXT, name);
    known = reinterpret_cast<Function>(found != nullptr ? found : dlsym(RTLD_DEFAULT, name));
  }
  return known;
}

int create_posix_thread(pthread_t* thread, const pthread_attr_t* attributes, Routine run, void* argument) noexcept {
  static constinit Relaxed<int (*)(pthread_t*, const pthread_attr_t*, Routine, void*)> next;
  return next_definition(next, "pthread_create")(thread, attributes, run, argument);
}

// The helper's start is hidden from the program's watches, and its own thread's is not.
template <typename Create>
int start_thread(Routine run, void* argument, Create create) {
  const int error = lifecycle::start_thread(
      [](void* context, Routine wrapped, void* start) { return (*static_cast<Create*>(context))(wrapped, start); },
      &create, run, argument);
  const watch::Pause pause;
  if (error == 0 && !this_thread.is_inside) helper::start_if_wanted();
  return error;
}

}  // namespace

// In place of the weak one, which would call our own pthread_create.
int arena::os::create_thread(pthread_t* thread, const pthread_attr_t* attributes, Routine run) {
  return create_posix_thread(thread, attributes, run, nullptr);
}

extern "C" {

ARENA_API int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, Routine run,
                             void* argument) ARENA_LIBC {
  return start_thread(run, argument, [=](Routine wrapped, void* start) {
    return create_posix_thread(thread, attributes, wrapped, start);
  });
}

// libc's own does not go through the symbol above. A C11 thread returns an int where a POSIX thread returns a pointer,
// in the same register, and ours only passes that on.
ARENA_API int thrd_create(thrd_t* thread, thrd_start_t run, void* argument) {
  static constinit Relaxed<int (*)(thrd_t*, thrd_start_t, void*)> next;
  using Erased = void (*)();
  int result = thrd_success;
  start_thread(reinterpret_cast<Routine>(reinterpret_cast<Erased>(run)), argument, [&](Routine wrapped, void* start) {
    result = next_definition(next, "thrd_create")(
        thread, reinterpret_cast<thrd_start_t>(reinterpret_cast<Erased>(wrapped)), start);
    return result == thrd_success ? 0 : EAGAIN;
  });
  return result;
}

}  // extern "C"

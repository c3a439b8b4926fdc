// The calls by which a program changes its user or its groups. libc makes them in every thread, and aborts if the
// results differ, as they do when the helper thread still has a capability that the program's threads have dropped. So
// the helper leaves for the call, and the calling thread starts the next one, which has no privilege but the caller's.
#include "api/calls.hpp"
#include "api/watch.hpp"
#include "api/wrapped.hpp"
#include "front/thread.hpp"
#include "os/keep_errno.hpp"
#include "returning/helper.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

// In a signal handler, the thread may hold a lock that the helper needs before it can end.
bool dismiss_helper() {
  const watch::Pause pause;
  return !this_thread.is_inside && os::held_ranks == 0 && helper::give_way();
}

template <typename Function, typename... Arguments>
int call_without_helper(wrapped::Next<Function> next, Arguments... arguments) {
  if (!dismiss_helper()) return next.function(arguments...);
  const int result = next.function(arguments...);
  const os::KeepErrno keep;
  const watch::Pause pause;
  helper::start_if_wanted();
  return result;
}

}  // namespace

extern "C" {

int ARENA_WRAPPER(setuid)(uid_t user) ARENA_LIBC { return call_without_helper(ARENA_NEXT(setuid), user); }

int ARENA_WRAPPER(seteuid)(uid_t user) ARENA_LIBC { return call_without_helper(ARENA_NEXT(seteuid), user); }

int ARENA_WRAPPER(setreuid)(uid_t real, uid_t effective) ARENA_LIBC {
  return call_without_helper(ARENA_NEXT(setreuid), real, effective);
}

int ARENA_WRAPPER(setresuid)(uid_t real, uid_t effective, uid_t saved) ARENA_LIBC {
  return call_without_helper(ARENA_NEXT(setresuid), real, effective, saved);
}

int ARENA_WRAPPER(setgid)(gid_t group) ARENA_LIBC { return call_without_helper(ARENA_NEXT(setgid), group); }

int ARENA_WRAPPER(setegid)(gid_t group) ARENA_LIBC { return call_without_helper(ARENA_NEXT(setegid), group); }

int ARENA_WRAPPER(setregid)(gid_t real, gid_t effective) ARENA_LIBC {
  return call_without_helper(ARENA_NEXT(setregid), real, effective);
}

int ARENA_WRAPPER(setresgid)(gid_t real, gid_t effective, gid_t saved) ARENA_LIBC {
  return call_without_helper(ARENA_NEXT(setresgid), real, effective, saved);
}

int ARENA_WRAPPER(setgroups)(size_t count, const gid_t* groups) ARENA_LIBC {
  return call_without_helper(ARENA_NEXT(setgroups), count, groups);
}

// libc's own does not go through the symbol above.
int ARENA_WRAPPER(initgroups)(const char* user, gid_t group) {
  return call_without_helper(ARENA_NEXT(initgroups), user, group);
}

}  // extern "C"

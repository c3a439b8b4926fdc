// The functions of libc that arena wraps for the helper thread's sake, and the definitions that the wrappers call.
//
// The shared libraries export the wrappers under libc's names. The archive cannot: in a fully static program they would
// displace libc's own, and leave nothing to call. So there they have private names, and stand_in.cpp binds the calls.
#pragma once

#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "include/arena.h"
#include "os/atomic.hpp"
#include "os/symbols.hpp"

// clang-format off
#define ARENA_FOR_EACH_WRAPPED(EACH)                                                                   \
  EACH(pthread_create) EACH(thrd_create)                                                               \
  EACH(sched_setscheduler) EACH(sched_setaffinity) EACH(pthread_setschedparam) EACH(pthread_setaffinity_np) \
  EACH(setuid) EACH(seteuid) EACH(setreuid) EACH(setresuid)                                            \
  EACH(setgid) EACH(setegid) EACH(setregid) EACH(setresgid) EACH(setgroups) EACH(initgroups)
// clang-format on

#ifdef ARENA_LINKED_IN
#define ARENA_WRAPPER(function) arena_wrapper_of_##function
#else
#define ARENA_WRAPPER(function) ARENA_API function
#endif

namespace arena::wrapped {

#ifdef ARENA_LINKED_IN
inline constexpr bool kHavePrivateNames = true;
#else
inline constexpr bool kHavePrivateNames = false;
#endif

// With private names, the wrappers take the place of libc's functions, and so come after those of all other libraries.
inline constexpr os::Among kAmong = kHavePrivateNames ? os::Among::kLibc : os::Among::kNext;

#define ARENA_NAME_OF(function) #function,
inline constexpr std::array kNames{ARENA_FOR_EACH_WRAPPED(ARENA_NAME_OF)};

consteval size_t named(std::string_view name) {
  size_t index = 0;
  while (kNames[index] != name) ++index;
  return index;
}

// The next definition need not be libc's, nor share its constants, and may call the other wrappers.
template <typename Function>
struct Next {
  Function* function;
  bool is_libcs;
};

inline constinit std::array<os::Definition, kNames.size()> next_definitions{};
inline constinit Atomic<bool> are_found{false};  // stored with release, to pair with the acquire in next()

// All at once, at the start or at the first call, and so before the program's second thread exists. Later the loader's
// lock may be held by a thread that waits for the caller, or that a fork has left behind.
template <typename Function = void>
Next<Function> next(size_t index) {
  if (!are_found.load(kAcquire)) [[unlikely]] {
    os::find_definitions(kAmong, kNames, next_definitions);
    are_found.store(true, kRelease);
  }
  return {reinterpret_cast<Function*>(next_definitions[index].address), next_definitions[index].is_libcs};
}

}  // namespace arena::wrapped

#define ARENA_NEXT(function) ::arena::wrapped::next<decltype(::function)>(::arena::wrapped::named(#function))

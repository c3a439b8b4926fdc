// The functions of libc that the shared libraries wrap for the helper thread's sake, and how to call the next definition.
#pragma once

#include <dlfcn.h>

#include <array>
#include <string_view>

#include "api/watch.hpp"
#include "os/atomic.hpp"
#include "os/keep_errno.hpp"

namespace arena::wrapped {

inline constexpr std::array<std::string_view, 8> kNames{
    "pthread_create",     "thrd_create",           "nice",
    "setpriority",        "sched_setscheduler",    "sched_setaffinity",
    "pthread_setschedparam", "pthread_setaffinity_np"};

consteval size_t named(std::string_view name) {
  size_t index = 0;
  while (kNames[index] != name) ++index;
  return index;
}

inline constinit std::array<Relaxed<void*>, kNames.size()> next_definitions{};

// All at once, before the program's second thread exists. Later dlsym might wait for ever, for the lock of a dlopen
// whose constructor waits for the caller.
[[gnu::cold]] inline void find_all() {
  const watch::Pause pause;
  const os::KeepErrno keep;
  for (size_t i = 0; i < kNames.size(); ++i) {
    // Where we come after libc in the search order, only a library that was opened with RTLD_DEEPBIND calls us.
    void* found = dlsym(RTLD_NEXT, kNames[i].data());
    next_definitions[i] = found != nullptr ? found : dlsym(RTLD_DEFAULT, kNames[i].data());
  }
}

template <typename Function>
Function* next(size_t index) {
  if (next_definitions[index] == nullptr) find_all();
  return reinterpret_cast<Function*>(static_cast<void*>(next_definitions[index]));
}

}  // namespace arena::wrapped

#define ARENA_NEXT(function) ::arena::wrapped::next<decltype(::function)>(::arena::wrapped::named(#function))

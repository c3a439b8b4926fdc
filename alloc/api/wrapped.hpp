// The functions of libc that the shared libraries wrap for the helper thread's sake, and their next definitions.
#pragma once

#include <array>
#include <string_view>

#include "os/atomic.hpp"
#include "os/symbols.hpp"

namespace arena::wrapped {

inline constexpr std::array<std::string_view, 8> kNames{
    "pthread_create",        "thrd_create",           "nice", "setpriority", "sched_setscheduler", "sched_setaffinity",
    "pthread_setschedparam", "pthread_setaffinity_np"};

consteval size_t named(std::string_view name) {
  size_t index = 0;
  while (kNames[index] != name) ++index;
  return index;
}

inline constinit std::array<Relaxed<void*>, kNames.size()> next_definitions{};

// All at once, and so before the program's second thread exists. Later the loader's lock may be held by a thread that
// waits for the caller, or that a fork has left behind.
template <typename Function>
Function* next(size_t index) {
  if (next_definitions[index] == nullptr) [[unlikely]] {
    for (size_t i = 0; i < kNames.size(); ++i) next_definitions[i] = os::find_next_definition(kNames[i].data());
  }
  return reinterpret_cast<Function*>(static_cast<void*>(next_definitions[index]));
}

}  // namespace arena::wrapped

#define ARENA_NEXT(function) ::arena::wrapped::next<decltype(::function)>(::arena::wrapped::named(#function))

// Messages to standard error, written without allocating.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace arena {

#ifdef NDEBUG
inline constexpr bool kDebug = false;
#else
inline constexpr bool kDebug = true;
#endif

// Writes "arena: " and the parts as one line, cut if it is very long.
void warn(std::initializer_list<std::string_view> parts);

// Writes "arena: <what>: <address><hint>" and aborts.
[[noreturn, gnu::cold]] void stop(std::string_view what, uintptr_t address, std::string_view hint = {});

// The faults of a program that every build of the library stops.
[[noreturn, gnu::cold]] void stop_foreign_pointer(uintptr_t address);
[[noreturn, gnu::cold]] void stop_double_free(uintptr_t address);
[[noreturn, gnu::cold]] void stop_interior_pointer(uintptr_t address);

// An invariant of our own, checked in debug builds. A condition that costs something starts with `!kDebug ||`.
inline void check(bool holds, std::string_view broken, uintptr_t address = 0) {
  if (kDebug && !holds) stop(broken, address, " (a fault in arena itself)");
}

}  // namespace arena

// Addresses as numbers, and ranges of them.
#pragma once

#include "base/bits.hpp"

namespace arena {

inline uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <typename T = void>
T* pointer_to(uintptr_t address) {
  return reinterpret_cast<T*>(address);
}

struct Range {
  uintptr_t start = 0;
  size_t bytes = 0;

  static constexpr Range between(uintptr_t start, uintptr_t end) { return {start, subtract_or_zero(end, start)}; }

  [[nodiscard]] constexpr uintptr_t end() const { return start + bytes; }
  [[nodiscard]] constexpr bool empty() const { return bytes == 0; }
  [[nodiscard]] constexpr bool contains(uintptr_t address) const { return address - start < bytes; }

  // The aligned units that lie wholly inside, and those that it touches.
  [[nodiscard]] constexpr Range inner(size_t unit) const {
    return between(align_up(start, unit), align_down(end(), unit));
  }
  [[nodiscard]] constexpr Range outer(size_t unit) const {
    return between(align_down(start, unit), align_up(end(), unit));
  }

  [[nodiscard]] constexpr Range overlap(Range other) const {
    return between(start > other.start ? start : other.start, end() < other.end() ? end() : other.end());
  }
};

}  // namespace arena

// Working memory for a signal handler, which may neither allocate nor count on much stack.
#pragma once

#include "os/memory.hpp"

namespace arena::profile {

// `count` objects for which zero bytes are a valid state. False if memory ran out.
template <typename T>
class Scratch {
 public:
  explicit Scratch(size_t count = 1) : range_{os::map(count * sizeof(T)), count * sizeof(T)} {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (*this) os::unmap(range_);
  }

  explicit operator bool() const { return range_.start != 0; }
  T& operator*() const { return *pointer_to<T>(range_.start); }

 private:
  Range range_;
};

}  // namespace arena::profile

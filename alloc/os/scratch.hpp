// Working memory for a signal handler, which may neither allocate nor count on much stack.
#pragma once

#include "os/memory.hpp"

namespace arena::os {

// `count` objects for which zero bytes are a valid state. False if memory ran out.
template <typename T>
class Scratch {
 public:
  explicit Scratch(size_t count = 1) : range_{0, align_up(count * sizeof(T), page_size())} {
    range_.start = map(range_.bytes);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (*this) unmap(range_);
  }

  explicit operator bool() const { return range_.start != 0; }
  T& operator*() const { return *pointer_to<T>(range_.start); }

 private:
  Range range_;
};

}  // namespace arena::os

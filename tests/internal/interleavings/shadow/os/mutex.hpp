// Found before the allocator's header of this name. The real mutex is explored on its own, as RealMutex, and everything
// that is built on it with one that locks in a single step: each spin would multiply the interleavings.
#pragma once

#define Mutex RealMutex
#include_next "os/mutex.hpp"
#undef Mutex

#include "checker/checker.hpp"

namespace arena::os {

class Mutex {
 public:
  bool try_lock() { return checker::try_lock(word_); }
  void lock() { checker::lock(word_); }
  void unlock() { checker::unlock(word_); }
  bool is_held() { return !try_lock() || (unlock(), false); }

 private:
  uint32_t word_ = 0;
};

}  // namespace arena::os

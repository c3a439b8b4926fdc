// What every call that leaves the fast path does at its start and at its end.
#pragma once

#include "front/fork.hpp"
#include "front/thread.hpp"
#include "returning/policy.hpp"

namespace arena {

// The thread is not inside already.
class [[nodiscard]] Inside {
 public:
  Inside() {
    this_thread.is_inside = true;
    light_fence();  // for a signal handler on this thread
    if (os::forking) [[unlikely]] {
      forks::in_foreign_handler();
    }
  }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() {
    light_fence();
    this_thread.is_inside = false;
  }
};

// Lets returning/ spend a slice. The thread is Inside, but holds no lock and is in no cache.
inline void keep_up(size_t block_bytes = 0) {
  ThreadCache* cache = this_thread.seat.cache;
  if (returning::keep_up(cache, this_thread.seat.shard, block_bytes) && cache != nullptr) cache->close_own();
}

class [[nodiscard]] SlowCall {
 public:
  explicit SlowCall(size_t block_bytes = 0) : block_bytes_(block_bytes) {}
  SlowCall(const SlowCall&) = delete;
  SlowCall& operator=(const SlowCall&) = delete;
  ~SlowCall() {
    if (this_thread.seat.cache != cache_before_) this_thread.connect();
    keep_up(block_bytes_);
  }

 private:
  Inside inside_;
  const ThreadCache* cache_before_ = this_thread.seat.cache;
  size_t block_bytes_;
};

}  // namespace arena

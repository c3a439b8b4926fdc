// A mutex on a futex: no system call when nobody waits, and a short spin before sleeping. A process with one
// thread spares even the atomic operations, as glibc's own locks do.
#pragma once

#include "os/counters.hpp"
#include "os/sync.hpp"

namespace arena::os {

template <unsigned SpinCount>
class BasicMutex {
 public:
  // Each acquire here pairs with the release in unlock().
  bool try_lock() {
    if (is_only_thread()) return state_.load(kRelaxed) == kFree && (state_.store(kHeld, kRelaxed), light_fence(), true);
    uint32_t expected = kFree;
    return state_.compare_exchange_strong(expected, kHeld, kAcquire, kRelaxed);
  }

  void lock() {
    if (!try_lock()) [[unlikely]] {
      wait();
    }
  }

  void unlock() {
    if (is_only_thread()) return state_.store(kFree, kRelease);
    if (state_.exchange(kFree, kRelease) == kHeldWithWaiters) [[unlikely]] {
      futex_wake_one(state_);
    }
  }

  [[nodiscard]] bool is_held() const { return state_.load(std::memory_order_seq_cst) != kFree; }

 private:
  enum State : uint32_t { kFree, kHeld, kHeldWithWaiters };

  [[gnu::noinline]] void wait() {
    count(Event::kContendedLock);
    for (unsigned spins = SpinCount; spins != 0; --spins) {
      spin_pause();
      if (state_.load(kRelaxed) == kFree && try_lock()) return;
    }
    // A thread that slept cannot know whether others still do, so it takes the mutex as if they did.
    while (state_.exchange(kHeldWithWaiters, kAcquire) != kFree) futex_wait(state_, kHeldWithWaiters);
  }

  Atomic<uint32_t> state_{kFree};
};

// Longer spins save futex calls while the holder runs, and waste the core when it was preempted. The bench's `spins`
// workload measures both.
inline constexpr unsigned kSpinCount = 100;

using Mutex = BasicMutex<kSpinCount>;

}  // namespace arena::os

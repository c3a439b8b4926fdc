// The one atomic type and its orderings.
#pragma once

#include <atomic>
#include <cstddef>

namespace arena {

template <typename T>
using Atomic = std::atomic<T>;

inline constexpr auto kRelaxed = std::memory_order_relaxed;
inline constexpr auto kAcquire = std::memory_order_acquire;
inline constexpr auto kRelease = std::memory_order_release;
inline constexpr auto kAcquireRelease = std::memory_order_acq_rel;

// A value that any thread may read at any time, and that orders nothing. `+=` is no atomic operation: it is for the one
// thread that may write at the time.
template <typename T>
class Relaxed {
 public:
  constexpr Relaxed(T value = {}) : value_(value) {}    // NOLINT(google-explicit-constructor): it stands in for a T
  operator T() const { return value_.load(kRelaxed); }  // NOLINT(google-explicit-constructor)

  Relaxed& operator=(T value) {
    value_.store(value, kRelaxed);
    return *this;
  }
  void operator+=(T amount) { *this = static_cast<T>(*this + amount); }
  void operator-=(T amount) { *this = static_cast<T>(*this - amount); }

 private:
  Atomic<T> value_;
};

// A sum that any thread may change, and that orders nothing. Amounts wrap around, so adding a negated one subtracts.
class Sum {
 public:
  operator size_t() const { return value_.load(kRelaxed); }  // NOLINT(google-explicit-constructor)

  // The result is the new sum.
  size_t add(size_t amount) { return amount == 0 ? *this : value_.fetch_add(amount, kRelaxed) + amount; }
  void subtract(size_t amount) { add(0 - amount); }
  size_t take() { return *this == 0 ? 0 : value_.exchange(0, kRelaxed); }

  void raise_to(size_t amount) {
    for (size_t seen = *this; seen < amount && !value_.compare_exchange_weak(seen, amount, kRelaxed);) {
    }
  }

 private:
  Atomic<size_t> value_{0};
};

// Costs no instruction. It acts as a full fence towards a thread that calls os::fence_all_threads().
inline void light_fence() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// One turn of a loop that waits for another core.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace arena

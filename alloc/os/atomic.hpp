// The one atomic type and its orderings.
#pragma once

#include <atomic>

namespace arena {

template <typename T>
using Atomic = std::atomic<T>;

inline constexpr auto kRelaxed = std::memory_order_relaxed;
inline constexpr auto kAcquire = std::memory_order_acquire;
inline constexpr auto kRelease = std::memory_order_release;
inline constexpr auto kAcquireRelease = std::memory_order_acq_rel;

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

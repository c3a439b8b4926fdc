// How often the allocator entered the kernel or found a lock taken. Only those slow events are counted.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "os/atomic.hpp"

namespace arena::os {

enum class Event : uint8_t {
  kMmap,
  kMunmap,
  kMremap,
  kMadvise,
  kMincore,
  kMembarrier,
  kFutexWait,
  kFutexWake,
  kContendedLock,
  kCount,
};

// Relaxed: they order nothing.
inline constinit std::array<Atomic<uint64_t>, static_cast<size_t>(Event::kCount)> event_counts{};

inline void count(Event event) { event_counts[static_cast<size_t>(event)].fetch_add(1, kRelaxed); }
inline uint64_t count_of(Event event) { return event_counts[static_cast<size_t>(event)].load(kRelaxed); }

}  // namespace arena::os

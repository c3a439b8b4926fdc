// Waiting, waking, fencing and time.
#pragma once

#include <cstdint>

#include "os/atomic.hpp"

namespace arena::os {

using Milliseconds = uint64_t;
inline constexpr Milliseconds kForever = ~Milliseconds{0};

// A monotonic clock, cheap to read and a few milliseconds coarse.
Milliseconds now();

// Sleeps if `word` holds `expected`. It may return early.
void futex_wait(Atomic<uint32_t>& word, uint32_t expected, Milliseconds limit = kForever);
void futex_wake_one(Atomic<uint32_t>& word);
void futex_wake_all(Atomic<uint32_t>& word);

// Makes every thread of the process pass a full fence. False where the kernel or a sandbox refuses.
bool fence_all_threads();

// Optional. It takes microseconds while the process has one thread, and spares the first fence milliseconds.
void prepare_fences();

}  // namespace arena::os

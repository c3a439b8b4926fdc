// Waiting, waking, fencing and time.
#pragma once

#include <cstdint>

#include "os/atomic.hpp"

extern "C" {
[[gnu::weak, gnu::visibility("default")]] extern char __libc_single_threaded;  // only glibc has it
}

namespace arena::os {

// True only if libc knows that the process has never had a second thread.
inline bool is_only_thread() { return &__libc_single_threaded != nullptr && __libc_single_threaded != 0; }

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

// What the locks of the recording library call.
#pragma once

#include <cstdint>

namespace contention {

// simulate.py has the same numbers. kTried is a try_lock() that succeeded.
enum class Action : uint8_t { kLocked, kTried, kUnlocked };

void record(const void* lock, Action action);

// The time between the two does not count as the calling thread's work.
void stop_clock();
void start_clock();

}  // namespace contention

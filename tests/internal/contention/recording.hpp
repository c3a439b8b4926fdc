// What the locks of the recording library call.
#pragma once

#include <cstdint>

namespace contention {

// simulate.py has the same numbers. kTried is a try_lock() that succeeded.
enum class Action : uint8_t { kLocked, kTried, kUnlocked };

void record(const void* lock, Action action);

// A thread's first try fails. The allocator counts the cores on which threads have met at a lock, and gives them more
// room for bins; so it counts one for each thread, as it would on a large machine.
bool is_first_try();

// The time between the two does not count as the calling thread's work.
void stop_clock();
void start_clock();

}  // namespace contention

// The helper thread, which returns memory while the program makes no calls.
//
// It starts only when the program has two or more threads that use the heap, and ends soon after it no longer does. So
// a process that never starts a thread keeps one thread, and the helper never keeps a process alive.
#pragma once

#include <cstdint>

namespace arena::helper {

// Only from an allocation, in no heap and with no lock held: glibc calls free with a lock that pthread_create takes.
// `caller` is the code that allocates.
void start_if_wanted(uintptr_t caller);

// Ends it and waits for that. Then the process ends with the caller, as it would have without us.
void stop();

// In the child of a fork, where it does not exist.
void forget();

}  // namespace arena::helper

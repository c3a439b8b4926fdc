// Entering the heaps of other threads. gate.hpp has the protocol; this is who does so, and when.
#pragma once

#include "designs/thread_heap.hpp"

namespace arena::visits {

// Held by whoever closes gates or visits.
inline constinit os::Lock<os::Rank::kVisit> lock;

// Puts back the blocks that wait in the heap's inbox, if that can be done without waiting. Takes the lock.
void clear_backlog(ThreadHeap& heap);
void clear_all_backlogs();

// The rest need the lock.

// Closes every gate. True if one was open, which means that its thread made a call since the last time.
bool close_all();

// Makes the heap the caller's until its end_visit(), if its gate is closed and its owner is not inside.
bool begin(ThreadHeap& heap);

// Makes every heap the caller's until its release(), waiting a short while for owners that are inside. Those that it
// got have Hold::kHeld, and their owners wait at their next call.
void hold_all();
void release(ThreadHeap& heap);

}  // namespace arena::visits

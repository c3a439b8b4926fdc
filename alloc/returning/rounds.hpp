// A round goes once through the active heaps, in as many slices as it takes, and whichever thread has a slice to spend
// carries it on. A thread that has made no call since the round before is asleep, and its heap is cleared out.
#pragma once

#include "heaps/visits.hpp"

namespace arena::returning {

// Bits: one round serves all that were asked for before it began.
enum Reason : uint32_t {
  kGrowth = 1,    // the process is taking new pages, so sleepers' slabs should serve first
  kPressure = 2,  // the heaps hold more than their share
  kTick = 4,
  kTrim = 8,
};

namespace rounds {

void request(Reason reason);
bool is_pending();

// The same for a round that cannot wait for the helper thread.
bool is_urgent();

// With the visits' lock. `own` is the caller's heap, which it looks after itself, or null. True if no round is left.
bool advance(const ThreadHeap* own, Budget& budget);

// The same for the round in progress and the one that is asked for, however long they take.
void finish(const ThreadHeap* own);

// In the child of a fork that found a thread in the middle of a slice.
void forget();

}  // namespace rounds

// ---- What a round does to one heap that it holds. Each is false if the budget ran out first. ----

// Lets go of all that has that age. `reach` says whether the bins are included.
bool release(ThreadHeap& heap, Reach reach, Age age, Budget& budget);
bool release(Heap& heap, Age age, Budget& budget, HeldLock held = {});

// Whether a heap that has borrowed so much should give up everything, now that the heaps hold more than their share.
bool holds_too_much(const Heap& heap, size_t borrowed);

}  // namespace arena::returning

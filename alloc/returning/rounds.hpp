// A round goes once through the active caches, then through an audit if one is due, and then through the active heaps.
// It takes as many slices as it needs, and whichever thread has a slice to spend carries it on. A thread that has not
// come to its gate since the round before is asleep, and its cache is flushed.
#pragma once

#include "caches/visits.hpp"

namespace arena::returning {

// Bits: one round serves all that were asked for before it began.
enum Reason : uint32_t {
  kGrowth = 1,    // the process is taking new pages, so sleepers' slabs should serve first
  kPressure = 2,  // the heaps hold more than their share
  kTick = 4,
  kTrim = 8,
  kAudit = 16,  // a whole one, however long it takes
  kSweep = 32,  // the process is growing past its peak, beside many free pages inside slabs
};

namespace rounds {

void request(Reason reason);
bool is_pending();

// The same for a round that cannot wait for the helper thread.
bool is_urgent();

// With the visits' lock. `own` is the caller's cache, which it looks after itself, or null. True if no round is left.
bool advance(const ThreadCache* own, Budget& budget);

// The same for the round in progress and the one that is asked for, however long they take.
void finish(const ThreadCache* own);

// In the child of a fork that had other threads.
void forget();

}  // namespace rounds
}  // namespace arena::returning

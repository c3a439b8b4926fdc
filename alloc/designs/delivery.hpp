// Getting freed blocks to the heap that owns their slab, whichever that is by the time they arrive.
#pragma once

#include "slabs/heap.hpp"

namespace arena::delivery {

// One run, at once. The caller holds no locked heap.
void deliver(Slab& slab, Run run);

// A chain for a thread's heap. If that thread has ended, each parcel finds its new owner.
void send(Heap& owner, Chain chain);

}  // namespace arena::delivery

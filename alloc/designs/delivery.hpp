// Getting freed blocks to the heap that owns their slab, whichever that is by the time they arrive.
#pragma once

#include "slabs/heap.hpp"

namespace arena::delivery {

// The caller of these holds no locked heap.

// One run, at once.
void deliver(Slab& slab, Run run);

// A chain for any heap but a private one. If its slabs have changed hands, each parcel finds its new owner.
void send(Heap& owner, Chain chain);

}  // namespace arena::delivery

// Getting freed blocks to the heap that owns their slab, whichever that is by the time they arrive.
#pragma once

#include "slabs/heap.hpp"

namespace arena::delivery {

// One run, at once. The caller holds no locked heap.
void deliver(Slab& slab, Run run);

// A chain for any heap but a private one. If its slabs have changed hands, each parcel finds its new owner.
void send(Heap& owner, Chain chain);

}  // namespace arena::delivery

// A design says who owns which slab, and under what lock. All four share everything else.
#pragma once

#include "slabs/bin.hpp"

namespace arena {

class ThreadHeap;

// Called when the fast path could not serve.
struct Design {
  Allocation (*allocate)(SizeClass size_class);

  // The block is not a private heap's.
  void (*free)(Slab& slab, uintptr_t block);

  // The calling thread's heap, which may cache large blocks for it, or null.
  ThreadHeap* (*heap_for_large)();

  // The thread is ending, and its heap will go to a later one. The caller is inside the heap, and has emptied its bins.
  void (*retire)(ThreadHeap& heap);
};

extern const Design kTieredDesign;
extern const Design kArenasDesign;
extern const Design kPerThreadDesign;
extern const Design kOneLockDesign;

// Set once, at start. Until then no thread has a heap, and `tiered` serves from the global heap.
inline constinit const Design* design = &kTieredDesign;

}  // namespace arena

// A design says who owns which slab, and under what lock. All four share everything else.
#pragma once

#include "heaps/shared_heap.hpp"
#include "heaps/thread_heap.hpp"

namespace arena {

// What a design remembers of one thread.
struct Seat {
  ThreadHeap* heap = nullptr;
  uint32_t youth_spent = 0;    // see tiered.cpp
  uint16_t arena = 0;          // the last one used, in `arenas`
  uint8_t shard = 0;           // of the spans and the global heap
  bool may_have_heap = false;  // we will hear of the thread's end, and have not yet

  // Null if the thread may have none, or memory ran out.
  ThreadHeap* attach(Slabs slabs, Route tag = 0) {
    if (heap == nullptr && may_have_heap && (heap = ThreadHeaps::attach(slabs, tag)) != nullptr) shard = heap->shard;
    return heap;
  }
};

// Called when the fast path could not serve.
struct Design {
  Allocation (*allocate)(Seat& seat, SizeClass size_class);

  // The block is not a private heap's.
  void (*free)(Seat& seat, Slab& slab, uintptr_t block);

  // The thread's heap, if that may cache large blocks. Else null.
  ThreadHeap* (*heap_for_large)(Seat& seat);
};

extern const Design kTieredDesign;
extern const Design kArenasDesign;
extern const Design kPerThreadDesign;
extern const Design kOneLockDesign;

// Set once, at start. Until then no thread has a heap, and `tiered` serves from the global heap.
inline constinit const Design* design = &kTieredDesign;

}  // namespace arena

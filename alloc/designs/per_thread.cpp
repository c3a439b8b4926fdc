// `per-thread`: each thread has a heap that shares nothing. A block goes back to its owner, and so does not serve the
// thread that freed it. A slab stays with its owner too, even an empty one, until it is returned for its age or amount.
// A thread that ends leaves its heap, whole, to the next one that starts.
#include "designs/design.hpp"

namespace arena {
namespace {

// Null for a thread that has ended, or has made only a few calls to free.
ThreadHeap* own_heap(Seat& seat) { return seat.attach(Slabs::kKept); }

Allocation allocate(Seat& seat, SizeClass size_class) {
  ThreadHeap* heap = own_heap(seat);
  if (heap == nullptr) return kOneLockDesign.allocate(seat, size_class);
  const ThreadHeap::Stay stay(*heap);
  const Allocation allocation = heap->allocate(size_class);
  return allocation.block != 0 ? allocation : heap->allocate_from_new_slab(size_class);
}

void free(Seat& seat, Slab& slab, uintptr_t block) {
  ThreadHeap* heap = own_heap(seat);
  if (heap == nullptr) return shared_heaps::free(slab, block);
  const ThreadHeap::Stay stay(*heap);
  heap->take_back(slab, block);
}

}  // namespace

constinit const Design kPerThreadDesign{allocate, free, own_heap};

}  // namespace arena

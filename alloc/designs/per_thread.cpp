// `per-thread`: each thread has a heap that shares nothing. A block goes back to its owner, and so does not serve the
// thread that freed it; an empty slab stays with its owner too, until time returns it to the kernel. A thread that
// ends leaves its heap, whole, to the next one that starts.
#include "designs/delivery.hpp"
#include "designs/locked_heap.hpp"
#include "designs/thread.hpp"

namespace arena {
namespace {

// Null for a thread that has ended, or has made only a few calls to free.
ThreadHeap* own_heap() {
  if (this_thread.heap == nullptr) {
    if (ThreadHeap* heap = threads::attach_heap()) {
      const ThreadHeap::Stay stay(*heap);
      heap->hoards = true;
    }
  }
  return this_thread.heap;
}

Allocation allocate(SizeClass size_class) {
  ThreadHeap* heap = own_heap();
  if (heap == nullptr) return kOneLockDesign.allocate(size_class);
  const ThreadHeap::Stay stay(*heap);
  return heap->allocate(size_class, [] {});
}

void free(Slab& slab, uintptr_t block) {
  ThreadHeap* heap = own_heap();
  if (heap == nullptr) return delivery::deliver(slab, slab.run_of(block));
  const ThreadHeap::Stay stay(*heap);
  heap->free(slab, block);
}

}  // namespace

constinit const Design kPerThreadDesign{allocate, free, own_heap, [](ThreadHeap&) {}};

}  // namespace arena

// `tiered`: each thread has a heap, and behind them all stands the global heap, the only one with a lock.
//
// The global heap holds the slabs of threads that have ended, until a thread frees into one or runs dry and adopts it.
// It also serves a thread's first few calls, so that a thread that allocates little never has slabs of its own.
#include "designs/delivery.hpp"
#include "designs/locked_heap.hpp"
#include "designs/thread.hpp"

namespace arena {
namespace {

// A thread gets a heap once it has spent this much, a call costing its block's bytes and at least kCostOfACall. A heap
// takes 12 KiB and a page for each class in use; a longer youth takes the global lock more often.
constexpr uint32_t kYouth = 64 * kKiB;
constexpr uint32_t kCostOfACall = 512;

ThreadHeap* heap_if_grown_up(SizeClass size_class) {
  if (this_thread.heap != nullptr) return this_thread.heap;
  const bool is_first = newest_thread_heap.load(kRelaxed) == nullptr;
  if (this_thread.youth_spent < kYouth && !is_first && !threads::has_spare_heap()) {
    this_thread.youth_spent += std::max(shape_of(size_class).block_bytes, kCostOfACall);
    return nullptr;
  }
  ThreadHeap* heap = threads::attach_heap();
  if (heap != nullptr) heap->inbox.open();
  return heap;
}

// One block at a time and through no bin of the global heap's, since its slabs may leave it at any moment. Threads
// share these slabs, so sizes are rounded up to whole cache lines.
Allocation allocate_globally(SizeClass size_class) {
  size_class = class_of(align_up(shape_of(size_class).block_bytes, kCacheLine));
  Bin bin;
  const os::Guard guard(global_heap.lock);
  global_heap.refill(bin, size_class, 0, 1);
  return bin.allocate();
}

Allocation allocate(SizeClass size_class) {
  ThreadHeap* heap = heap_if_grown_up(size_class);
  if (heap == nullptr) return allocate_globally(size_class);
  const ThreadHeap::Stay stay(*heap);
  return heap->allocate(size_class, [&] {
    if (!global_heap.seems_to_have_slab(size_class)) return;
    const os::Guard guard(global_heap.lock);
    if (Slab* slab = global_heap.slab_with_room(size_class)) global_heap.hand_over(*slab, *heap);
  });
}

void free(Slab& slab, uintptr_t block) {
  ThreadHeap* heap = heap_if_grown_up(slab.size_class);
  if (heap == nullptr) return delivery::deliver(slab, slab.run_of(block));
  const ThreadHeap::Stay stay(*heap);
  if (slab.owner.load(kRelaxed) == &global_heap) {  // more of its blocks are likely to follow
    const os::Guard guard(global_heap.lock);
    if (slab.owner.load(kRelaxed) == &global_heap) global_heap.hand_over(slab, *heap);
  }
  heap->free(slab, block);
}

// The inbox closes only when the slabs have their new owner, so that a sender who is turned away finds it.
void retire(ThreadHeap& heap) {
  {
    const os::Guard guard(global_heap.lock);
    heap.hand_over_all(global_heap);
    global_heap.sweep_if_due();
  }
  Chain::unpack(heap.inbox.close(), delivery::deliver);
}

}  // namespace

constinit const Design kTieredDesign{allocate, free, [] { return heap_if_grown_up(class_of(kLargestInSlab)); }, retire};

}  // namespace arena

// `tiered`: each thread has a heap, and behind them all stands the global heap, in shards that each have a lock.
//
// The global heap holds the slabs of threads that sleep or have ended, until a thread frees into one or runs dry and
// adopts it. It also serves a thread's first few calls, so that a thread that allocates little never has slabs of its
// own.
#include "designs/design.hpp"

namespace arena {
namespace {

// A thread gets a heap once it has spent this much, a call costing its block's bytes and at least kCostOfACall. A heap
// takes up to 18 KiB and a page for each class in use; a longer youth takes the global heap's lock more often.
constexpr uint32_t kYouth = 64 * kKiB;
constexpr uint32_t kCostOfACall = 512;

ThreadHeap* heap_if_grown_up(Seat& seat, size_t block_bytes) {
  if (seat.heap != nullptr) return seat.heap;
  if (seat.youth_spent >= kYouth || ThreadHeaps::made == 0 || ThreadHeaps::has_spare())
    return seat.attach(Slabs::kPassedOn);
  seat.youth_spent += std::max(static_cast<uint32_t>(block_bytes), kCostOfACall);
  return nullptr;
}

// One block at a time and through no bin of the global heap's, since its slabs may leave it at any moment. Threads
// share these slabs, so sizes are rounded up to whole cache lines.
Allocation allocate_globally(const Seat& seat, SizeClass size_class) {
  if (index_of(size_class) < kSmallClasses)
    size_class = class_of(align_up(shape_of(size_class).block_bytes, kCacheLine));
  SharedHeap& global = shared_heaps::get(seat.shard);
  const os::Guard guard(global.lock);
  Bin bin;
  bin.refill(global.supply(size_class, 1), shape_of(size_class), 0);
  return bin.allocate();
}

// From the heap's own shard if that has one.
bool adopt(ThreadHeap& heap, SizeClass size_class) {
  for (size_t step = 0, count = shared_heaps::count; step < count; ++step) {
    SharedHeap* global = shared_heaps::find((heap.global_shard + step) % count);
    if (global == nullptr || !global->seems_to_have_slab(size_class)) continue;
    const os::Guard guard(global->lock);
    if (Slab* slab = global->slab_with_room(size_class)) {
      global->hand_over(*slab, heap);
      global->report();
      return true;
    }
  }
  return false;
}

Allocation allocate(Seat& seat, SizeClass size_class) {
  ThreadHeap* heap = heap_if_grown_up(seat, shape_of(size_class).block_bytes);
  if (heap == nullptr) return allocate_globally(seat, size_class);
  const ThreadHeap::Stay stay(*heap);
  Allocation allocation = heap->allocate(size_class);
  if (allocation.block == 0 && adopt(*heap, size_class)) allocation = heap->allocate(size_class);
  return allocation.block != 0 ? allocation : heap->allocate_from_new_slab(size_class);
}

void free(Seat& seat, Slab& slab, uintptr_t block) {
  ThreadHeap* heap = heap_if_grown_up(seat, slab.shape().block_bytes);
  if (heap == nullptr) return shared_heaps::free(slab, block);
  const ThreadHeap::Stay stay(*heap);
  if (Heap& owner = *slab.owner.load(kAcquire);
      owner.kind == HeapKind::kShared) {  // more of its blocks are likely to follow
    auto& global = static_cast<SharedHeap&>(owner);
    const os::Guard guard(global.lock);
    if (global.owns(slab) && slab.state != SlabState::kSweeping && slab.used != 0) {
      global.hand_over(slab, *heap);
      global.report();
    }
  }
  heap->take_back(slab, block);
}

}  // namespace

constinit const Design kTieredDesign{allocate, free, [](Seat& seat) { return heap_if_grown_up(seat, kYouth); }};

}  // namespace arena

// `one-lock`: one heap under one mutex. No memory is ever stranded, and every thread queues.
#include "designs/design.hpp"
#include "heaps/heaps.hpp"

namespace arena {
namespace {

constinit Atomic<Heap*> the_heap{nullptr};

Allocation allocate(Seat& /*seat*/, SizeClass size_class) {
  Heap* heap = Heaps::in(the_heap, HeapKind::kLocked, 0);
  if (heap == nullptr) return {};
  const os::Guard guard(heap->lock);
  return heap->allocate(size_class, kPageUnit);
}

void free(Seat& /*seat*/, Slab& slab, Flag& flag, uintptr_t /*block*/) { free_under_lock(slab, flag); }

}  // namespace

constinit const Design kOneLockDesign{allocate, free, [](Seat&) -> ThreadCache* { return nullptr; }};

}  // namespace arena

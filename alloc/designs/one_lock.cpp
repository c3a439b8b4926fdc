// `one-lock`: one heap under one mutex. No memory is ever stranded, and every thread queues.
#include "designs/design.hpp"

namespace arena {
namespace {

Allocation allocate(Seat& /*seat*/, SizeClass size_class) {
  SharedHeap& heap = shared_heaps::get(0);
  const os::Guard guard(heap.lock);
  return heap.allocate(size_class);
}

void free(Seat& /*seat*/, Slab& slab, uintptr_t block) { shared_heaps::free(slab, block); }

}  // namespace

constinit const Design kOneLockDesign{allocate, free, [](Seat&) -> ThreadHeap* { return nullptr; }};

}  // namespace arena

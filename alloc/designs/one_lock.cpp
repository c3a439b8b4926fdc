// `one-lock`: one heap under one mutex. No memory is ever stranded, and every thread queues.
#include "designs/locked_heap.hpp"

namespace arena {
namespace {

Allocation allocate(SizeClass size_class) {
  const os::Guard guard(global_heap.lock);
  return global_heap.allocate(size_class);
}

void free(Slab& slab, uintptr_t block) {
  const os::Guard guard(global_heap.lock);
  global_heap.free(slab, block);
}

}  // namespace

constinit const Design kOneLockDesign{allocate, free, []() -> ThreadHeap* { return nullptr; }, [](ThreadHeap&) {}};

}  // namespace arena

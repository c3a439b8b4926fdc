// `one-lock`: one heap under one mutex. No memory is ever stranded, and every thread queues.
#include "designs/locked_heap.hpp"

namespace arena {
namespace {

Allocation allocate(SizeClass size_class) {
  const os::Guard guard(global_heap.lock);
  return global_heap.allocate(size_class);
}

}  // namespace

constinit const Design kOneLockDesign{allocate, free_under_lock, []() -> ThreadHeap* { return nullptr; },
                                      [](ThreadHeap&) {}};

}  // namespace arena

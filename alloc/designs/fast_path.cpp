#include "designs/fast_path.hpp"

#include "designs/blocks.hpp"
#include "designs/delivery.hpp"

namespace arena::fast {
namespace {

// Only a slab has a route with a tag.
[[gnu::noinline]] void start_a_run(uintptr_t block, ThreadHeap& heap, size_t position, page_map::Route route) {
  if (route >= kTagStep) {
    const Slab& slab = Slab::of(*heap.span_at(position));
    Heap& owner = *slab.owner.load(kAcquire);
    if (owner.kind == HeapKind::kThread) {
      heap.outbox().add(block, slab, owner, delivery::send);
      return heap.leave();
    }
  }
  heap.leave();
  if (block != 0) blocks::free(block);  // a heap at low addresses has null in its window
}

}  // namespace

void free_past_full_bin(uintptr_t block, ThreadHeap& heap, size_t position) {
  Slab& slab = Slab::of(*heap.span_at(position));
  if (!heap.owns(slab)) [[unlikely]] {  // in `arenas`, whose bins take any arena's blocks
    heap.leave();
    return design->free(slab, block);
  }
  heap.look_ahead(slab, block);
  heap.put(slab, block);
  heap.sweep_if_due();
  heap.leave();
}

void free_elsewhere(uintptr_t block, ThreadHeap& heap, size_t position, page_map::Route route) {
  if (!heap.outbox().try_add(block, class_on(route))) [[unlikely]] {
    return start_a_run(block, heap, position, route);
  }
  heap.leave();
}

}  // namespace arena::fast

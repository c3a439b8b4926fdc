#include "designs/fast_path.hpp"

#include "designs/blocks.hpp"
#include "designs/delivery.hpp"

namespace arena::fast {
namespace {

// Only a slab has a route with a tag.
[[gnu::noinline]] void start_a_run(uintptr_t block, ThreadHeap& heap) {
  const size_t position = heap.position_of(block);
  if (heap.route_at(position) >= kTagStep) {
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

void free_past_full_bin(uintptr_t block, ThreadHeap& heap) {
  Slab& slab = Slab::of(*heap.span_at(heap.position_of(block)));
  if (!heap.owns(slab)) [[unlikely]] {  // in `arenas`, whose bins take any arena's blocks
    heap.leave();
    return design->free(slab, block);
  }
  heap.look_ahead(slab, block);
  heap.put(slab, block);
  heap.sweep_if_due();
  heap.leave();
}

void free_elsewhere(uintptr_t block, ThreadHeap& heap, page_map::Route offset) {
  if (!heap.outbox().try_add(block, class_on(offset))) [[unlikely]] {
    return start_a_run(block, heap);
  }
  heap.leave();
}

}  // namespace arena::fast

#include "designs/fast_path.hpp"

#include "designs/blocks.hpp"

namespace arena::fast {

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

void free_not_own(uintptr_t block, ThreadHeap& heap) {
  const size_t position = heap.position_of(block);
  if (has_tag(heap.route_at(position))) {
    const Slab& slab = Slab::of(*heap.span_at(position));
    if (Heap& owner = *slab.owner.load(kAcquire); owner.kind == HeapKind::kThread) {  // else it has just ended
      heap.keep_or_send(block, slab, owner);
      return heap.leave();
    }
  }
  heap.leave();
  if (block != 0) blocks::free(block);  // a heap at low addresses has null in its window
}

}  // namespace arena::fast

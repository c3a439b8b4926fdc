#include "designs/fast_path.hpp"

#include "designs/blocks.hpp"

namespace arena::fast {

void free_past_full_bin(uintptr_t block, ThreadHeap& heap, size_t position) {
  Slab& slab = Slab::of(*heap.span_at(position));
  if (!heap.owns(slab)) [[unlikely]] {  // in `arenas`, whose bins take any arena's blocks
    heap.leave();
    return design->free(slab, block);
  }
  heap.put(slab, block);
  heap.sweep_if_due();
  heap.leave();
}

void free_elsewhere(uintptr_t block, ThreadHeap& heap, page_map::Route route) {
  const bool gathered = heap.outbox().try_add(block, class_on(route));
  heap.leave();
  if (!gathered) blocks::free(block);
}

}  // namespace arena::fast

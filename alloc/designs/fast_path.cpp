#include "designs/fast_path.hpp"

#include "designs/blocks.hpp"
#include "designs/delivery.hpp"

namespace arena::fast {
namespace {

[[gnu::noinline]] void free_generally(uintptr_t block, ThreadHeap& heap) {
  heap.leave();
  if (block != 0) blocks::free(block);  // a heap at low addresses has null in its window
}

[[gnu::noinline]] void start_a_run(uintptr_t block, ThreadHeap& heap) {
  const Slab& slab = Slab::of(*heap.span_at(heap.position_of(block)));
  Heap& owner = *slab.owner.load(kAcquire);
  if (owner.kind != HeapKind::kThread) return free_generally(block, heap);  // its thread has just ended
  heap.outbox().add(block, slab, owner, delivery::send);
  heap.leave();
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

void free_not_own(uintptr_t block, ThreadHeap& heap, page_map::Route route) {
  if (!has_tag(route)) [[unlikely]] {
    return free_generally(block, heap);
  }
  const SizeClass size_class = class_on(route);
  if (heap.outbox().try_gather(block, size_class)) [[likely]] {
    return heap.leave();
  }
  if (!heap.try_keep(block, size_class)) return start_a_run(block, heap);
  heap.leave();
}

}  // namespace arena::fast

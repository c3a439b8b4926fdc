#include "front/fast_path.hpp"

#include "front/blocks.hpp"
#include "front/slow_call.hpp"

namespace arena::fast {
namespace {

Slab& slab_behind(const Gate& gate, uintptr_t block) { return Slab::of(gate.span_at(gate.position_of(block))); }

[[gnu::noinline]] void free_by_the_general_path(uintptr_t block, ThreadHeap& heap) {
  heap.leave();
  blocks::free(block);
}

[[gnu::noinline]] void answer_alarm(Slab& slab, ThreadHeap& heap) {
  if (this_thread.is_inside) return heap.leave();
  const Inside inside;
  const bool has_changed_account = heap.on_alarm(slab);
  heap.leave();
  if (has_changed_account) keep_up();
}

}  // namespace

// The slab may be another's, in `arenas` or after a visit that the fast path did not wait for.
void free_past_full_bin(uintptr_t block, ThreadHeap& heap) {
  Slab& slab = slab_behind(heap, block);
  if (!heap.admits_to_slabs() || !heap.owns(slab)) [[unlikely]] {
    return free_by_the_general_path(block, heap);
  }
  heap.look_ahead(slab, block);
  heap.put(slab, block) ? answer_alarm(slab, heap) : heap.leave();
}

void free_with_care(uintptr_t block, ThreadHeap& heap) {
  Slab& slab = slab_behind(heap, block);
  const bool is_marked = link::is_marked(block);
  if (!heap.admits_to_slabs() || !heap.owns(slab) || !heap.inbox.empty() || (slab.careful == 0 && !is_marked)) {
    return free_by_the_general_path(block, heap);
  }
  heap.free(slab, block) ? answer_alarm(slab, heap) : heap.leave();
}

void free_not_own(uintptr_t block, ThreadHeap& heap) {
  Slab& slab = slab_behind(heap, block);
  Heap& owner = *slab.owner.load(kAcquire);
  if (owner.kind != HeapKind::kThread || this_thread.is_inside) return free_by_the_general_path(block, heap);
  const Inside inside;
  const bool has_sent = heap.send_home(slab, block, owner);
  heap.leave();
  if (has_sent) keep_up();
}

}  // namespace arena::fast

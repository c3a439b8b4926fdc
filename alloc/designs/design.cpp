#include "designs/design.hpp"

namespace arena {

void free_without_lock(ThreadCache* cache, Slab& slab, Flag& flag, uintptr_t block) {
  if (cache != nullptr) {
    const ThreadCache::Stay stay(*cache);
    if (cache->is_remote(slab)) cache->remote_frees += 1;
    if (slab.detour == Detour::kStack && cache->try_stack(slab, flag, block)) return;
    if (slab.detour == Detour::kDelay && cache->is_remote(slab) && cache->should_delay()) cache->make_room_to_delay();
  } else if (Heap* heap = slab.heap.load(kAcquire); heap != nullptr && slab.taker != nullptr) {
    heap->remote_frees.add(1);
  }
  Heap::set_free(slab, flag);
}

// Only slabs of the global heap change heaps. These designs have some from before the settings were read.
void free_under_lock(Slab& slab, Flag& flag) {
  bool is_done = false;
  Heap::with_heap_of(slab, [&](Heap& heap) {
    if (slab.set_free(flag)) heap.end_countdown(slab);
    is_done = true;
  });
  if (!is_done) static_cast<void>(slab.set_free(flag));
}

}  // namespace arena

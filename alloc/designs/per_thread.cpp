// `per-thread`: each thread has a heap that shares nothing. A freed block serves the thread that allocated it, and not
// the one that freed it. A slab stays in its heap too, even an empty one, until it is returned for its age or amount.
// A thread that ends leaves its heap, whole, to the next one that starts.
#include "designs/design.hpp"
#include "heaps/global_heap.hpp"
#include "heaps/heaps.hpp"

namespace arena {
namespace {

bool furnish(ThreadCache& cache, size_t number) {
  Atomic<Heap*> slot{nullptr};
  cache.home = Heaps::in(slot, HeapKind::kOwn, number);
  cache.stacks_only_own = true;
  return cache.home != nullptr;
}

// Null for a thread that has ended, or has made only a few calls to free.
ThreadCache* own_cache(Seat& seat) { return seat.attach(furnish); }

// The global heap serves what the limit on the threads' caches has no room for.
Allocation allocate(Seat& seat, SizeClass size_class) {
  if (ThreadCache* cache = own_cache(seat)) {
    const ThreadCache::Stay stay(*cache);
    if (cache->earn(size_class, ThreadCache::Start::kAtOnce)) return cache->allocate(size_class);
  }
  return global_heap::allocate(size_class, seat.last_heap);
}

void free(Seat& seat, Slab& slab, Flag& flag, uintptr_t block) {
  free_without_lock(own_cache(seat), slab, flag, block);
}

}  // namespace

constinit const Design kPerThreadDesign{allocate, free, own_cache};

}  // namespace arena

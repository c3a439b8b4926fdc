// A design says which heap serves a thread, and under what lock. All four share everything else.
#pragma once

#include "caches/thread_caches.hpp"

namespace arena {

// What a design remembers of one thread.
struct Seat {
  ThreadCache* cache = nullptr;
  uint32_t youth_spent = 0;     // see tiered.cpp
  uint16_t last_heap = 0;       // the arena, or the shard of the global heap, whose lock it took last
  uint8_t shard = 0;            // of the spans
  bool may_have_cache = false;  // we will hear of the thread's end, and have not yet

  // Null if the thread may have none, or memory ran out.
  ThreadCache* attach(ThreadCaches::Furnish furnish) {
    if (cache != nullptr || !may_have_cache) return cache;
    cache = ThreadCaches::attach(furnish);
    if (cache != nullptr && cache->home != nullptr) shard = cache->home->shard;
    return cache;
  }
};

// Called when the fast path could not serve.
struct Design {
  Allocation (*allocate)(Seat& seat, SizeClass size_class);

  // The block is live, and not a private heap's.
  void (*free)(Seat& seat, Slab& slab, Flag& flag, uintptr_t block);

  // The thread's cache, if its home may keep large blocks. Else null.
  ThreadCache* (*cache_for_large)(Seat& seat);
};

extern const Design kTieredDesign;
extern const Design kArenasDesign;
extern const Design kPerThreadDesign;
extern const Design kOneLockDesign;

// Set once, at start. Until then no thread has a cache, and `tiered` serves from the global heap.
inline constinit const Design* design = &kTieredDesign;

// How the designs free without a lock, and with that of the slab's heap. `cache` may be null.
void free_without_lock(ThreadCache* cache, Slab& slab, Flag& flag, uintptr_t block);
void free_under_lock(Slab& slab, Flag& flag);

}  // namespace arena

// `arenas`, after ptmalloc: a thread takes the first arena whose lock is free, trying its last one first, and makes a
// new one if none is. A block goes back to its own arena, under that arena's lock.
//
// In front stands a small cache for each thread, as in glibc. Every arena and every cache has the same tag, so the fast
// path lets a cache take any arena's blocks.
#include "designs/design.hpp"

namespace arena {
namespace {

constexpr Route kTag = kTagStep;

// Blocks of a class that a cache takes at once, and that it keeps of those freed. More would save locks, and turn
// this design into `per-thread`.
constexpr size_t kCached = 16;

SharedHeap& lock_arena(Seat& seat) {
  const size_t count = std::max<size_t>(shared_heaps::count, 1);
  for (size_t step = 0; step < count; ++step) {
    const size_t index = (seat.arena + step) % count;
    if (SharedHeap& arena = shared_heaps::get(index, kTag); arena.lock.try_lock()) {
      seat.arena = static_cast<uint16_t>(index);
      return arena;
    }
  }
  if (count < settings.max_arenas && !os::is_fork_pending()) seat.arena = static_cast<uint16_t>(count);
  SharedHeap& arena = shared_heaps::get(seat.arena, kTag);
  arena.lock.lock();
  return arena;
}

Allocation allocate(Seat& seat, SizeClass size_class) {
  const bool is_cached = settings.thread_cache && index_of(size_class) < kSmallClasses;
  ThreadHeap* cache = is_cached ? seat.attach(Slabs::kPassedOn, kTag) : nullptr;
  if (cache == nullptr) {
    SharedHeap& arena = lock_arena(seat);
    const Allocation allocation = arena.allocate(size_class);
    arena.lock.unlock();
    return allocation;
  }

  const ThreadHeap::Stay stay(*cache);
  if (cache->bin(size_class).empty()) {
    SharedHeap& arena = lock_arena(seat);
    const Supply supply = arena.supply(size_class, kCached);
    arena.lock.unlock();
    cache->refill(size_class, supply, kCached);
  }
  return cache->bin(size_class).allocate();
}

void free(Seat& seat, Slab& slab, uintptr_t block) {
  auto& arena = static_cast<SharedHeap&>(*slab.owner.load(kAcquire));
  const auto free_into = [&](Bin& bin) {
    const os::Guard guard(arena.lock);
    if (&arena != shared_heaps::find(seat.arena)) arena.remote_frees += 1;
    arena.take_back(slab, block, bin);
  };
  if (seat.heap == nullptr || index_of(slab.size_class) >= kSmallClasses) return free_into(arena.bin(slab.size_class));
  const ThreadHeap::Stay stay(*seat.heap);
  seat.heap->look_at(block);
  free_into(seat.heap->bin(slab.size_class));
}

}  // namespace

constinit const Design kArenasDesign{allocate, free, [](Seat&) -> ThreadHeap* { return nullptr; }};

}  // namespace arena

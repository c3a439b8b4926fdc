// `arenas`, after ptmalloc: a thread takes the first arena whose lock is free, trying its last one first, and makes a
// new one if none is. A block goes back to its own arena, under that arena's lock.
//
// In front stands a small cache for each thread, as in glibc. Every arena and every cache has the same tag, so the fast
// path lets a cache take any arena's blocks.
#include "designs/locked_heap.hpp"
#include "designs/thread.hpp"
#include "spans/bookkeeping.hpp"

namespace arena {
namespace {

constexpr page_map::Route kTag = kTagStep;

// Blocks of a class that a cache takes at once, and that it keeps of those freed. More would save locks, and turn
// this design into `per-thread`.
constexpr size_t kCached = 16;

constinit size_t arena_count = 1;  // under the registry's lock

// A new arena, locked; null at the cap.
LockedHeap* add_arena() {
  const os::Guard guard(registry_lock);
  void* memory = arena_count < settings.max_arenas ? bookkeeping::allocate(sizeof(LockedHeap)) : nullptr;
  if (memory == nullptr) return nullptr;
  ++arena_count;
  auto* arena = new (memory) LockedHeap;
  arena->lock.lock();
  arena->next.store(global_heap.following(), kRelaxed);
  global_heap.next.store(arena, kRelease);
  return arena;
}

[[gnu::noinline]] LockedHeap& lock_another(LockedHeap& last) {
  if (os::forking) return last;  // this thread holds them all
  const auto after = [](const LockedHeap& arena) {
    LockedHeap* following = arena.following();
    return following != nullptr ? following : &global_heap;
  };
  for (LockedHeap* arena = after(last); arena != &last; arena = after(*arena)) {
    if (arena->lock.try_lock()) return *arena;
  }
  if (LockedHeap* arena = add_arena()) return *arena;
  last.lock.lock();
  return last;
}

LockedHeap& lock_arena() {
  LockedHeap& last = this_thread.arena != nullptr ? *this_thread.arena : global_heap;
  this_thread.arena = last.lock.try_lock() ? &last : &lock_another(last);
  if (this_thread.arena->tag == 0) this_thread.arena->tag = kTag;
  return *this_thread.arena;
}

ThreadHeap* cache_for(SizeClass size_class) {
  if (!settings.thread_cache || index_of(size_class) >= kSmallClasses) return nullptr;
  if (this_thread.heap == nullptr) {
    if (ThreadHeap* cache = threads::attach_heap()) cache->set_tag(kTag);
  }
  return this_thread.heap;
}

Allocation allocate(SizeClass size_class) {
  ThreadHeap* cache = cache_for(size_class);
  if (cache == nullptr) {
    LockedHeap& arena = lock_arena();
    const Allocation allocation = arena.allocate(size_class);
    arena.lock.unlock();
    return allocation;
  }

  const ThreadHeap::Stay stay(*cache);
  Bin& bin = cache->bin(size_class);
  if (bin.empty()) {
    LockedHeap& arena = lock_arena();
    arena.refill(bin, size_class, kCached, kCached);
    arena.lock.unlock();
  }
  return bin.allocate();
}

void free(Slab& slab, uintptr_t block) {
  if (ThreadHeap* cache = this_thread.heap) {
    const ThreadHeap::Stay stay(*cache);
    cache->look_at(block);
    slab.check_block(block);
    if (cache->bin(slab.size_class).push(block)) return;
  }
  auto& arena = static_cast<LockedHeap&>(*slab.owner.load(kAcquire));
  const os::Guard guard(arena.lock);
  if (&arena != this_thread.arena) arena.note_remote_frees(1);
  arena.free(slab, block);
}

}  // namespace

constinit const Design kArenasDesign{allocate, free, []() -> ThreadHeap* { return nullptr; }, [](ThreadHeap&) {}};

}  // namespace arena

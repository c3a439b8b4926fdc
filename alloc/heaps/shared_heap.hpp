// A heap that any thread may use under its lock: a shard of the global heap, the one heap of `one-lock`, or an arena.
#pragma once

#include "heaps/heap.hpp"
#include "settings/settings.hpp"

namespace arena {

struct SharedHeap : Heap {
  // The rest need the lock, and may let go of it to take a new slab.

  // Up to `most` blocks, through no bin. None if memory ran out.
  Supply supply(SizeClass size_class, size_t most);

  // Through the heap's own bin.
  Allocation allocate(SizeClass size_class);

  // The slab is this heap's. The block goes into `into` if that has room.
  void take_back(Slab& slab, uintptr_t block, Bin& into);

  alignas(kCacheLine) os::Lock<os::Rank::kHeap> lock;
};

// Held to make a heap, or to take a thread's heap from the spare ones.
inline constinit os::Lock<os::Rank::kRegistry> registry_lock;

namespace shared_heaps {

// Each is stored with release, to pair with the acquire of whoever finds it. None is ever destroyed.
inline constinit std::array<Atomic<SharedHeap*>, kMostArenas> all{};
inline constinit Sum count;  // those from here on are null

// Null unless it was made.
inline SharedHeap* find(size_t index) { return all[index].load(kAcquire); }

// Makes it if need be, with that tag; the first heap stands in if memory ran out. The caller holds no shared heap.
SharedHeap& get(size_t index, Route tag = 0);

template <typename Visit>
void for_each(Visit visit) {
  for (size_t index = 0; index < count; ++index) {
    if (SharedHeap* heap = find(index)) visit(*heap);
  }
}

// Frees a block of any heap, for a thread that has none of its own.
void free(Slab& slab, uintptr_t block);

void before_fork();
void after_fork_in_child();

}  // namespace shared_heaps
}  // namespace arena

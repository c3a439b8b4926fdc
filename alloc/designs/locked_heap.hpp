// A heap that any thread may use under its lock: the global heap, the one heap of `one-lock`, or an arena.
#pragma once

#include "designs/design.hpp"
#include "os/lock.hpp"
#include "slabs/heap.hpp"

namespace arena {

struct LockedHeap : Heap {
  // The rest need the lock.

  Allocation allocate(SizeClass size_class) {
    Bin& bin = bins[index_of(size_class)];
    if (bin.empty()) refill(bin, size_class, shape_of(size_class).cached);
    return bin.allocate();
  }

  void free(Slab& slab, uintptr_t block) {
    slab.check_block(block);
    if (bins[index_of(slab.size_class)].push(block)) return;
    put(slab, block);
    sweep_if_due();
  }

  void sweep_if_due() {
    if (!wants_sweep()) return;
    flush(bins);
    sweep();
  }

  alignas(kCacheLine) os::Lock<os::Rank::kHeap> lock;
  Bins bins{};
  Atomic<LockedHeap*> next{nullptr};  // stored with release, to pair with the acquire in following()

  [[nodiscard]] LockedHeap* following() const { return next.load(kAcquire); }
};

// The first of the list of all locked heaps. Only `arenas` adds others.
inline constinit LockedHeap global_heap;

// Held to add to a list of heaps, or to take a thread's heap from the spare ones.
inline constinit os::Lock<os::Rank::kRegistry> registry_lock;

}  // namespace arena

// The heaps that may hold free memory: those that were used, or got a parcel, since returning/ last left them bare.
// So its work does not grow with the number of threads that sleep.
#pragma once

#include "heaps/heap.hpp"

namespace arena::active {

// A stack that any thread pushes to, and that is taken whole. Release and acquire pass `next_active` on.
inline constinit Atomic<Heap*> newest{nullptr};

// For a heap that is active and in nobody's list.
inline void put_back(Heap& heap) {
  heap.next_active = newest.load(kRelaxed);
  while (!newest.compare_exchange_weak(heap.next_active, &heap, kRelease, kRelaxed)) {
  }
}

// The exchanges here and in drop() read one another: either drop() sees the sender's parcel, or the sender adds the
// heap.
inline void add(Heap& heap) {
  if (!heap.is_active.exchange(true, kAcquireRelease)) put_back(heap);
}

// The same for the heap's holder, who cannot race with drop().
inline void add_held(Heap& heap) {
  if (!heap.is_active.load(kRelaxed)) add(heap);
}

// For the holder of a heap that it took from the stack.
inline void drop(Heap& heap) {
  heap.is_active.exchange(false, kAcquireRelease);
  if (!heap.inbox.empty()) add(heap);
}

inline bool any() { return newest.load(kRelaxed) != nullptr; }
inline Heap* take_all() { return any() ? newest.exchange(nullptr, kAcquire) : nullptr; }

}  // namespace arena::active

// All heaps there are. None is ever unmapped, since a late free may still try its lock.
#pragma once

#include "heaps/heap.hpp"

namespace arena {

// Held to make a heap or a thread's cache, or to take a spare one.
inline constinit os::Lock<os::Rank::kRegistry> registry_lock;

class Heaps {
 public:
  // Makes a heap of zero bytes known. The caller holds the registry's lock.
  static void enter(Heap& heap, HeapKind kind, size_t number);

  // The heap in `slot`, which is made if need be; null if memory ran out. The caller holds no lock.
  static Heap* in(Atomic<Heap*>& slot, HeapKind kind, size_t number) {
    Heap* heap = slot.load(kAcquire);
    return heap != nullptr ? heap : make_in(slot, kind, number);
  }

  template <typename Visit>
  static void for_each(Visit visit) {
    for (Heap* heap = newest.load(kAcquire); heap != nullptr; heap = heap->older) visit(*heap);
  }

  static void before_fork();
  static void after_fork_in_child();

  // Heaps are stored here and in slots with release, to pair with the acquire of whoever finds them.
  static inline constinit Atomic<Heap*> newest{nullptr};
  static inline constinit Sum made;

 private:
  static Heap* make_in(Atomic<Heap*>& slot, HeapKind kind, size_t number);
};

}  // namespace arena

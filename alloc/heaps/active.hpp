// The heaps, or the threads' caches, that may hold free memory: those that were used since returning/ last left them
// bare. So its work does not grow with the number of threads that sleep.
#pragma once

#include "os/atomic.hpp"

namespace arena {

// A stack that any thread pushes to, and that is taken whole. An item's `is_active` is under that item's own lock, and
// its `next_active` is passed on by the release and the acquire here.
template <typename Item>
class ActiveStack {
 public:
  // With the item's lock.
  void add(Item& item) {
    if (item.is_active) return;
    item.is_active = true;
    put_back(item);
  }

  // For an item that was taken from here, and stays active.
  void put_back(Item& item) {
    item.next_active = newest_.load(kRelaxed);
    while (!newest_.compare_exchange_weak(item.next_active, &item, kRelease, kRelaxed)) {
    }
  }

  [[nodiscard]] bool empty() const { return newest_.load(kRelaxed) == nullptr; }
  Item* take_all() { return empty() ? nullptr : newest_.exchange(nullptr, kAcquire); }

  // In the child of a fork. A round may have taken items off, or a thread may have been about to put one here. If so
  // they are listed anew, and else none is written to. `for_each` visits all items that there are.
  template <typename ForEach>
  void mend(ForEach for_each) {
    size_t missing = 0;
    for_each([&](const Item& item) { missing += item.is_active ? 1 : 0; });
    for (const Item* item = newest_.load(kRelaxed); item != nullptr; item = item->next_active) --missing;
    if (missing == 0) return;
    take_all();
    for_each([this](Item& item) {
      if (item.is_active) put_back(item);
    });
  }

 private:
  Atomic<Item*> newest_{nullptr};
};

}  // namespace arena

// Where other threads leave parcels for a heap. Any thread adds a whole chain with one atomic operation, and the heap's
// holder takes everything with another. Since nobody takes a single parcel from the others, there is no ABA problem.
#pragma once

#include "remote/parcel.hpp"

namespace arena {

class Inbox {
 public:
  // True if the inbox was empty.
  bool add(const Chain& chain) {
    uintptr_t first = arrived_.load(kRelaxed);
    do {
      if (first == chain.first()) stop_double_free(first);
      chain.lead_to(first);
      // Release pairs with the acquire in pop(), which then sees the parcels and the last use of their blocks.
    } while (!arrived_.compare_exchange_weak(first, chain.first(), kRelease, kRelaxed));
    return first == 0;
  }

  [[nodiscard]] bool empty() const { return arrived_.load(kRelaxed) == 0 && taken_ == 0; }

  // For the heap's holder. The parcel's block is wiped, so that one that was sent twice is not followed twice.
  // No block if there is none.
  Parcel pop() {
    uintptr_t block = taken_;
    if (block == 0 && arrived_.load(kRelaxed) != 0) block = arrived_.exchange(0, kAcquire);
    if (block == 0) return {};
    uintptr_t next = 0;
    const Parcel parcel = Parcel::read(block, next);
    __builtin_prefetch(pointer_to(next), 1);
    link::wipe(block);
    taken_ = next;
    return parcel;
  }

  // For statistics. The first parcel of each of its two chains, or 0.
  [[nodiscard]] std::array<uintptr_t, 2> firsts() const { return {arrived_.load(kRelaxed), taken_}; }

  // For a heap whose blocks are all gone. Parcels do not look listed, so they may stay as they are.
  void clear() {
    arrived_.exchange(0, kAcquire);
    taken_ = 0;
  }

 private:
  alignas(kCacheLine) Atomic<uintptr_t> arrived_{0};
  alignas(kCacheLine) Relaxed<uintptr_t> taken_;  // those that are left of the last that were taken
};

}  // namespace arena

#pragma once

#include <vector>

#include "heaps/audit.hpp"
#include "heaps/heaps.hpp"
#include "internal/support/require.hpp"

namespace arena {

using Blocks = std::vector<uintptr_t>;

// It shares no slabs with the other heaps.
inline Heap& new_heap(HeapKind kind = HeapKind::kLocked) {
  Atomic<Heap*> slot{nullptr};
  return *Heaps::in(slot, kind, 0);
}

// A bin, used as a thread's cache uses its own.
class Taker {
 public:
  Taker(Heap& heap, SizeClass size_class, uint8_t width = kGroup) : heap_(heap), size_class_(size_class) {
    bin_.width = width;
  }
  Taker(const Taker&) = delete;
  Taker& operator=(const Taker&) = delete;
  ~Taker() {
    const os::Guard guard(heap_.lock);
    heap_.close(bin_);
  }

  // No block if memory ran out.
  Allocation allocate() {
    if (!bin_.has_run() && !bin_.refill()) {
      const os::Guard guard(heap_.lock);
      if (!heap_.serve(bin_, size_class_, this)) return {};
    }
    return bin_.allocate();
  }

  Blocks take(size_t count) {
    Blocks taken(count);
    for (uintptr_t& block : taken) REQUIRE((block = allocate().block) != 0);
    return taken;
  }

 private:
  Bin bin_;
  Heap& heap_;
  SizeClass size_class_;
};

// No slab stays current.
inline Blocks take_blocks(Heap& heap, size_t size, size_t count) { return Taker(heap, class_of(size)).take(count); }

inline size_t blocks_in_a_slab(size_t size) { return shape_of(class_of(size)).blocks; }

inline size_t blocks_in_a_starter_slab(size_t size) {
  const ClassShape& shape = shape_of(class_of(size));
  return shape.starter_granules * kGranule / shape.stride;
}

inline State state_of(uintptr_t block) { return Slab::around(block).flag_at(block)->load(kRelaxed); }
inline Heap* heap_of(uintptr_t block) { return Slab::around(block).heap; }

inline void put_block(uintptr_t block) {
  if (Slab& slab = Slab::around(block); slab.set_free(slab.live_flag(block))) Heap::hear_of_frees(slab);
}

inline void put_blocks(const Blocks& all) {
  for (const uintptr_t block : all) put_block(block);
}

// Fills a class's starter slabs, however many it gets, so that its next one has the usual size.
inline void fill_starter_slabs(Heap& heap, size_t size) {
  Taker taker(heap, class_of(size));
  uintptr_t block = 0;
  while (Slab::around(block = taker.allocate().block).blocks != blocks_in_a_slab(size)) {
  }
  put_block(block);
}

// As a free whose decrement of the countdown another thread overwrites.
inline void put_block_unheard(uintptr_t block) { Slab::around(block).live_flag(block).store(State::kFree, kRelease); }

// Calls `free` on the others. The result is the blocks that stay.
inline Blocks free_all_but_each(size_t nth, const Blocks& all, void (*free)(uintptr_t)) {
  Blocks kept;
  for (size_t i = 0; i < all.size(); ++i) i % nth == 0 ? kept.push_back(all[i]) : free(all[i]);
  return kept;
}

inline void audit_all_slabs() {
  Budget budget = Budget::endless();
  audit::start_anew();
  REQUIRE(audit::advance(budget));
}

// Lets go of all that has that age.
inline void release_from(Heap& heap, Age age = Age::kAny) {
  Budget budget = Budget::endless();
  const os::Guard guard(heap.lock);
  REQUIRE(heap.close_own_bins(budget) && heap.sweep(age, budget));
  heap.shrink_caches(age);
  REQUIRE(heap.release_caches(budget));
}

}  // namespace arena

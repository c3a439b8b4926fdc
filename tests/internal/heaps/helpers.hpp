#pragma once

#include <vector>

#include "heaps/heap.hpp"
#include "internal/support/require.hpp"

namespace arena {

inline Supply supply_from(Heap& heap, SizeClass size_class, size_t most) {
  if (const Supply supply = heap.take(size_class, most); supply.run.blocks != 0) return supply;
  REQUIRE(heap.add_slab(size_class).slab != nullptr);
  return heap.take(size_class, most);
}

// Exactly `count` blocks, none of which stays in a bin.
inline std::vector<uintptr_t> take_blocks(Heap& heap, SizeClass size_class, size_t count) {
  std::vector<uintptr_t> taken;
  for (Bin bin; taken.size() < count;) {
    if (bin.empty()) bin.refill(supply_from(heap, size_class, count - taken.size()), shape_of(size_class), 0);
    taken.push_back(bin.allocate().block);
  }
  return taken;
}

inline std::vector<uintptr_t> take_blocks(Heap& heap, size_t size, size_t count) {
  return take_blocks(heap, class_of(size), count);
}

inline size_t blocks_in_a_slab(size_t size) {
  const ClassShape& shape = shape_of(class_of(size));
  return shape.granules * kGranule / shape.stride;
}

// Fills a class's starter slabs, so that its next one has the usual size.
inline void fill_starter_slabs(Heap& heap, size_t size) {
  const ClassShape& shape = shape_of(class_of(size));
  take_blocks(heap, size, Heap::kStarterSlabs * (shape.starter_granules * kGranule / shape.stride));
}

inline void put_block(Heap& heap, uintptr_t block) {
  if (Slab& slab = Slab::around(block); heap.put(slab, block)) heap.on_alarm(slab);
}

inline void collect_all(Heap& heap) {
  Budget budget = Budget::endless();
  REQUIRE(heap.collect(budget));
}

// Lets go of all that has that age.
inline void release_from(Heap& heap, Age age = Age::kAny) {
  Budget budget = Budget::endless();
  REQUIRE(heap.collect(budget) && heap.flush(budget) && heap.sweep(age, budget) && heap.release_empties(age, budget));
}

}  // namespace arena

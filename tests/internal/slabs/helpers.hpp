#pragma once

#include <vector>

#include "internal/support/require.hpp"
#include "slabs/heap.hpp"

namespace arena {

// Exactly `count` blocks, none of which stays in a bin.
inline std::vector<uintptr_t> take_blocks(Heap& heap, size_t size, size_t count) {
  std::vector<uintptr_t> taken;
  for (Bin bin; taken.size() < count;) {
    if (bin.empty()) heap.refill(bin, class_of(size), 0, std::min(count - taken.size(), kWordBits));
    REQUIRE(!bin.empty());
    taken.push_back(bin.allocate().block);
  }
  return taken;
}

inline size_t blocks_in_a_slab(size_t size) {
  const ClassShape& shape = shape_of(class_of(size));
  return shape.granules * kGranule / shape.block_bytes;
}

// Fills a class's starter slabs, so that its next one has the usual size.
inline void fill_starter_slabs(Heap& heap, size_t size) {
  const ClassShape& shape = shape_of(class_of(size));
  take_blocks(heap, size, Heap::kStarterSlabs * (shape.starter_granules * kGranule / shape.block_bytes));
}

inline void put_block(Heap& heap, uintptr_t block) { heap.put(Slab::around(block), block); }

}  // namespace arena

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

inline size_t blocks_in_a_slab(size_t size) { return shape_of(class_of(size)).blocks; }

inline void put_block(Heap& heap, uintptr_t block) { heap.put(Slab::around(block), block); }

}  // namespace arena

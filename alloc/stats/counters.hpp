// Figures that take no walk, however large the heap and however many the threads.
//
// They count as live what other threads have on their stacks or have delayed, and up to an eighth of the blocks of each
// slab that was freed into and is not current (Heap::kCountsPerSlab). In each heap, one slab of each class may lag by
// all its blocks.
#pragma once

#include "stats/census.hpp"

namespace arena::stats {

size_t count_live_bytes();

// Each class with its twin.
struct ClassCount {
  size_t live_blocks;
  size_t slabs;
};
std::array<ClassCount, kSizes> count_classes();

size_t count_free_spans();

}  // namespace arena::stats

// Counting what the heap holds, by a walk over the records of its spans and the flags of its slabs. It stops no thread.
#pragma once

#include "include/arena.h"
#include "slabs/size_classes.hpp"

namespace arena::stats {

struct ClassCensus {
  uint64_t slabs;
  uint64_t live_blocks;
  uint64_t free_blocks;
  uint64_t resident_bytes;
};

struct Census {
  arena_stats totals;
  std::array<ClassCensus, kSizes> classes;  // each with its twin
  uint64_t large_blocks;
  uint64_t large_bytes;  // usable
};

enum class Depth : uint8_t {
  kBlocks,  // takes every page to be resident
  kPages,   // asks the kernel, with a system call for each span
};

// The caller holds no lock.
Census take_census(Depth depth);

// The row of a class, and each class that has a row of its own.
constexpr size_t row_of(SizeClass size_class) {
  return index_of(size_class) - (index_of(size_class) < kSizes ? 0 : kTwins);
}

template <typename Visit>
void for_each_size(Visit visit) {
  for (size_t index = 0; index < kSizes; ++index) visit(static_cast<SizeClass>(index));
}

}  // namespace arena::stats

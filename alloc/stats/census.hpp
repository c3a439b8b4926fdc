// Counting what the heap holds. No call keeps statistics up to date: whoever wants them goes and looks.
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
  std::array<ClassCensus, kClasses> classes;
  uint64_t large_blocks;
  uint64_t large_bytes;  // usable

  // The large blocks that have mappings of their own.
  uint64_t mappings;
  uint64_t mapping_bytes;
  uint64_t mapping_live_bytes;

  uint64_t free_spans;
};

enum class Depth : uint8_t {
  kBlocks,  // takes every page to be resident
  kPages,   // asks the kernel, with a system call for each span
};

// The caller is in no heap and holds no lock.
Census take_census(Depth depth);

// False if a census might wait for ever: a signal handler has interrupted the allocator on this thread.
bool can_take_census();

}  // namespace arena::stats

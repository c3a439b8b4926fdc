// The blocks that are free although their slabs count them as used: those in bins, outboxes and inboxes.
#pragma once

#include <unordered_set>

#include "memory.hpp"
#include "stats/record.hpp"

namespace arena::outside {

// Blocks of one word of a slab's bitmap.
struct FreeRun {
  uintptr_t address;  // of any block of that word
  uint64_t blocks;
  bool is_travelling;
};

struct Heaps {
  // Their addresses in the process.
  std::unordered_set<const Heap*> shared;
  std::unordered_set<const Heap*> of_threads;

  bool threads_own_slabs = false;
  uint64_t remote_frees = 0;

  std::vector<FreeRun> runs;                     // by address
  std::array<uint64_t, kSizes> listed_blocks{};  // in bins' lists, which are too long to follow
  uint64_t travelling_bytes = 0;                 // in outboxes and inboxes, whether or not they are in `runs`

  [[nodiscard]] std::span<const FreeRun> runs_in(Range range) const;
};

// Throws Failure.
Heaps read_heaps(Memory& memory, const stats::Record& record);

}  // namespace arena::outside

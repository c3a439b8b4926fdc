// The heap's totals in jemalloc's terms. As there, they stand still until the program advances the epoch.
// That reads counters. Those of the small bytes and the size classes are read when they are first asked for in an
// epoch.
#pragma once

#include <cstddef>
#include <cstdint>

namespace arena::compat::epoch {

enum Figure : uint8_t {
  kAllocated,  // live
  kSmall,      // the part of that in slabs
  kLarge,      // and the rest
  kActive,     // the spans that hold live blocks
  kDirty,      // free spans that have not gone back
  kMetadata,
  kResident,  // at most: the last three together
  kRetained,  // address space with no memory behind it
  kFigures,
};

void advance();

// Each of these begins the first epoch if nobody has.
uint64_t number();
size_t bytes(Figure figure);
size_t live_blocks(size_t size_class);
size_t slabs(size_t size_class);

}  // namespace arena::compat::epoch

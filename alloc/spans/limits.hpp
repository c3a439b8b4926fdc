// What returning/ allows the spans to do. Only it writes here, and only this layer reads.
#pragma once

#include "os/atomic.hpp"
#include "spans/span.hpp"

namespace arena::spans {

// Which spans ask for huge pages. Under the first two, other spans of a chunk or more follow the system's mode.
enum class HugeFor : uint8_t {
  kNoneAskedFor,  // in a small heap
  kFilledSpans,   // see evidence.hpp
  kEverything,
  kNothing,  // they are forbidden everywhere
};

struct alignas(kCacheLine) Limits {
  Relaxed<HugeFor> huge_for;
  Relaxed<bool> keeps_pages;     // none goes back unless returning/ asks for it
  Relaxed<bool> keeps_mappings;  // no block gets a mapping of its own, and nothing is unmapped

  // Short spans on huge pages come only from the first so many shards, since each shard leaves the rest of one unused.
  Relaxed<size_t> huge_shards{1};

  // The kernel allows some 65,000 mappings. Advice and holes split them, so those have a least size, a power of two.
  Relaxed<size_t> least_mapping{4 * kGranule};
};

inline constinit Limits limits;

}  // namespace arena::spans

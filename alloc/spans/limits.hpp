// What returning/ allows the spans to do. Only it writes here, and only this layer reads.
#pragma once

#include "os/atomic.hpp"
#include "spans/span.hpp"

namespace arena::spans {

enum class HugeFor : uint8_t {
  kNoneAskedFor,  // but long spans follow the system's mode
  kFilledSpans,   // and other long ones follow it
  kEverything,
  kNothing,
};

struct alignas(kCacheLine) Limits {
  Relaxed<HugeFor> huge_for;
  Relaxed<bool> keeps_pages;     // none goes back unless returning/ asks for it
  Relaxed<bool> keeps_mappings;  // no block gets a mapping of its own, and nothing is unmapped

  // Each shard that opens huge pages leaves the rest of one unused, so the others fill these first few together.
  Relaxed<size_t> huge_shards{1};

  // The kernel allows some 65,000 mappings. Advice and holes split them, so those have a least size, a power of two.
  Relaxed<size_t> least_mapping{4 * kGranule};
};

inline constinit Limits limits;

}  // namespace arena::spans

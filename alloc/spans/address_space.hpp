// New address space for the shards.
#pragma once

#include "base/range.hpp"

namespace arena::spans {

// At least `bytes`, for a shard that has `mapped` so far, which is 0 only the first time, and covered by the page map.
// Empty if there is none.
Range map_more(size_t bytes, size_t mapped);

}  // namespace arena::spans

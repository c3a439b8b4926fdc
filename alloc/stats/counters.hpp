// Figures that take no walk, however large the heap and however many the threads. Shared heaps are locked briefly.
#pragma once

#include <cstddef>

namespace arena::stats {

// Exact for the calling thread and for those that sleep or have ended. For each other, it includes what that has in its
// bins, and may lag by a step of its reports.
size_t count_live_bytes();

size_t count_free_spans();

}  // namespace arena::stats

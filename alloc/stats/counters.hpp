// Figures that take no walk and stop no other thread, whatever the size of the heap and the number of threads.
#pragma once

#include <cstddef>

namespace arena::stats {

// Exact for the calling thread and for those that sleep or have ended. For each other, it includes what that has in its
// bins, and may lag by a step of its reports.
size_t count_live_bytes();

size_t count_free_spans();

}  // namespace arena::stats

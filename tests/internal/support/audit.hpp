// The account, held against a walk of the heap. No thread is inside the allocator meanwhile. A difference aborts.
#pragma once

#include <vector>

#include "heaps/heap.hpp"

namespace arena::audit {

void of_spans();

// That, and the heaps' figures. `others` are those that no registry lists: private ones, and a test's own.
void of_everything(const std::vector<Heap*>& others = {});

// After everything was freed and trimmed.
void of_nothing_left();

}  // namespace arena::audit

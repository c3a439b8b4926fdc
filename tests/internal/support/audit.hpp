// The account, held against a walk of the heap. No thread is inside the allocator meanwhile. A difference aborts.
#pragma once

#include <vector>

#include "heaps/heap.hpp"

namespace arena::audit {

void of_spans();

// That, and the heaps' figures. `others` are those that no registry lists: private ones, and a test's own.
void of_everything(const std::vector<Heap*>& others = {});

// What the kernel has resident in the spans of that kind.
size_t resident_bytes_in(SpanKind kind);

// After everything was freed and trimmed.
void of_nothing_left();

}  // namespace arena::audit

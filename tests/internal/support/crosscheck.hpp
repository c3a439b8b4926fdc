// The account, held against a walk of the heap. No thread is inside the allocator meanwhile. A difference aborts.
#pragma once

#include "spans/span.hpp"

namespace arena::crosscheck {

void of_spans();

// That, the heaps' figures and the threads' caches. No countdown has been lost.
void of_everything();

// What the kernel has resident in the spans of that kind.
size_t resident_bytes_in(SpanKind kind);

// After everything was freed and trimmed.
void of_nothing_left();

}  // namespace arena::crosscheck

// The miss: any block, by the general path. It finds out whether a slab, a span or a private heap is concerned.
#pragma once

#include "heaps/private_heap.hpp"
#include "large/large.hpp"
#include "slabs/slab.hpp"

namespace arena::blocks {

// 0 if memory ran out. `alignment` is a power of two.
uintptr_t allocate(size_t size, size_t alignment, Fill fill);
uintptr_t allocate(PrivateHeap& heap, size_t size, size_t alignment, Fill fill);

// Always in a span of its own. Null if memory ran out. The thread is not inside.
Span* allocate_large(size_t size, size_t alignment, Fill fill);

// The slab that holds this address, or the large block that starts at it. For any other it stops the program.
Span& span_of(uintptr_t block);

// A sample of the heap profile has been forgotten first.
void free(Span& span, uintptr_t block);
inline void free(uintptr_t block) { free(span_of(block), block); }

inline size_t usable_size(Span& span) {
  return span.is(SpanKind::kSlab) ? Slab::of(span).shape().block_bytes : LargeBlock::of(span).usable_bytes + 0;
}

bool is_private(Span& span);

// Whether a block in a slab can stay where it is at a new size: it fits, and wastes no more than a fifth.
inline bool still_fits(size_t size, size_t usable) {
  return size <= usable && 5 * (size + 2 * kBlockAlignment) >= 4 * usable;
}

// The same for a large block: only its last page is concerned.
inline bool stays_in_its_pages(size_t size, size_t usable) {
  return size <= usable && size + kPageUnit > usable && size > kLargestInSlab / 2;
}

// Gives the block a new size without copying. The result is its address, or 0 if it has to be copied.
uintptr_t resize(Span& span, uintptr_t block, size_t size, large::Moving moving = large::Moving::kAllowed);

// Returns all free memory now. The result is in bytes.
size_t trim();

}  // namespace arena::blocks

// The spans layer as the layers above see it. Whatever changes a span takes the layer's one lock.
#pragma once

#include "os/lock.hpp"
#include "spans/span.hpp"

namespace arena::spans {

// ---- Taking and giving (spans.cpp) ----

// Programs touch nearly all of their small blocks and often little of a large one, so huge pages are decided for each.
enum class Contents : uint8_t { kSmallBlocks, kLargeBlocks };

struct Request {
  size_t bytes;  // whole granules
  SpanKind kind;
  size_t alignment = kGranule;
  size_t room = 0;  // if the span is likely to grow: by how much
  Contents contents = Contents::kLargeBlocks;
};

struct Taken {
  Span* span = nullptr;   // null if memory ran out
  bool resident = false;  // some of its pages may be in memory
};

// The page map leads from the span's first granule to it. Until it is given back, marks::kWritten tells which granules
// are not zero.
Taken take(const Request& request);

void give(Span& span);

// Grows a span over the free one that follows it, or gives back its tail. `bytes` is whole granules.
bool resize(Span& span, size_t bytes);

// Whether a span of this size would be mostly resident already.
bool has_warm(size_t bytes);

// An address in the window of the page map where the heap begins, or 0 if memory ran out.
uintptr_t first_window();

// ---- Blocks in mappings of their own (mapped.cpp) ----

// Blocks from this size on are remapped and not copied when they grow, and free spans of this size are unmapped once
// their pages have gone back. Both make mappings, of which the kernel allows some 65,000, so it grows with the heap.
size_t least_mapping();

// Blocks past this size are not kept for reuse, unless they need more than a page's alignment.
inline constexpr size_t kLargestSpan = 256 * kMiB;

// Zeroed pages, or null.
Span* map(size_t bytes);

// Resizes a large or mapped span to `bytes`, whole pages, without copying. It may move, and is kMapped afterwards.
// `used` bytes of it hold data.
bool remap(Span& span, size_t bytes, size_t used);

void unmap(Span& span);

// ---- Returning memory to the kernel (returning.cpp); each says how many bytes went back ----

// Returns the free pages that have lain unused since the previous call, or for the whole delay.
size_t return_idle();

size_t return_all();

// Whether more than the reserve's starting size is resident.
bool holds_large_reserve();

// Returns whole pages inside a span that the caller holds. False if the kernel refused.
bool return_pages(Range pages);

// Gives up all the free address space that it can, after a mapping has failed.
void unmap_free();

// ---- Looking inside ----

struct Totals {
  size_t mapped_bytes;
  size_t free_bytes;
  size_t free_resident_bytes;  // at most
  size_t returned_bytes;       // ever
};

// Takes no lock, so the figures may be a moment apart.
Totals totals();

// Calls `visit(kind, range)` for each span, without the lock. One that changes meanwhile may be missed or seen twice.
void for_each(void (*visit)(void* context, SpanKind kind, Range range), void* context);

template <typename Visit>
void for_each(Visit visit) {
  for_each([](void* context, SpanKind kind, Range range) { (*static_cast<Visit*>(context))(kind, range); }, &visit);
}

// In the child of a fork.
void forget_other_threads();

void for_each_mutex(os::MutexAction action);

}  // namespace arena::spans

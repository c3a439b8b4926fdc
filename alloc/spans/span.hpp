// A span is a run of pages with one use: a slab, a large block, or nothing.
#pragma once

#include <array>

#include "base/range.hpp"
#include "os/atomic.hpp"

namespace arena {

// Spans start and end on multiples of this. Smaller granules round large blocks less, and make the page map larger.
inline constexpr size_t kGranule = 16 * kKiB;

// A huge page where pages are 4 KiB. The heap grows by whole chunks.
inline constexpr size_t kChunk = 2 * kMiB;

enum class SpanKind : uint8_t {
  kUnused,  // the record describes nothing
  kFree,    // in the free spans
  kInHand,  // unused, but with one thread: in its cache, being cut, or on the way to or from the kernel
  kSlab,
  kLarge,   // one block
  kMapped,  // one block in a mapping of its own, aligned to pages only
};

// The record of a span, kept apart from its memory. Records are never unmapped, so a stale pointer to one is safe to
// read. The spans' lock guards a free span's fields; the others belong to whoever took the span.
struct alignas(kCacheLine) Span {
  Span* previous = nullptr;
  Span* next = nullptr;
  Range range;

  // Relaxed. It becomes and ceases to be kFree only under the spans' lock, which is where neighbours look at it.
  Atomic<SpanKind> kind{SpanKind::kUnused};

  uint32_t resident_granules = 0;  // of a free span

  // The taker's own record: a Slab or a LargeBlock.
  alignas(uint64_t) std::array<std::byte, 152> use{};

  [[nodiscard]] bool is(SpanKind wanted) const { return kind.load(kRelaxed) == wanted; }

  // The span whose `use` holds this record.
  static Span& around(const void* record) { return *pointer_to<Span>(address_of(record) - offsetof(Span, use)); }
};

static_assert(sizeof(Span) == 3 * kCacheLine);

}  // namespace arena

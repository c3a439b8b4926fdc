// A span is a stretch of pages with one use: a slab, a large block, or nothing.
#pragma once

#include <algorithm>
#include <array>

#include "base/range.hpp"
#include "os/atomic.hpp"

namespace arena {

// Spans start and end on multiples of this. Smaller granules round large blocks less, and make the page map larger.
inline constexpr size_t kGranule = 16 * kKiB;

// A huge page where pages are 4 KiB. The heap grows by whole chunks.
inline constexpr size_t kChunk = 2 * kMiB;

// glibc gives each block of this size or more a mapping of its own, and keeps none. So returning one is never slower
// than glibc.
inline constexpr size_t kHugeBlock = 32 * kMiB;

// The smallest page, and the distance at which addresses compete for one set of the processor's first cache.
inline constexpr size_t kPageUnit = 4 * kKiB;

enum class SpanKind : uint8_t {
  kUnused,  // the record describes nothing
  kFree,    // in a shard's free spans
  kInHand,  // in no list: one thread has it, between a shard and its use or the kernel
  kSlab,
  kLarge,   // one block
  kCached,  // a large block that was freed, in a heap's cache
  kMapped,  // one block in a mapping of its own, aligned to pages only
};

// The record of a span, kept apart from its memory. Records are never unmapped and never change their shard, so a stale
// pointer to one is safe to read. The shard's lock guards `range` and all of a free span; the rest is the taker's.
struct alignas(kCacheLine) Span {
  Span* previous = nullptr;
  Span* next = nullptr;
  Range range;

  // The taker stores it with release once `use` is filled in, to pair with the acquire of statistics.
  Atomic<SpanKind> kind{SpanKind::kUnused};
  Relaxed<uint8_t> shard;

  // One more than `shard` while it is free, else 0. A neighbour needs both facts in one load, since a record of another
  // shard changes under another lock.
  Relaxed<uint8_t> free_in;

  uint8_t trial = 0;  // see evidence.hpp
  bool is_trusted = false;

  uint8_t tick = 0;  // when the taker last used it

  uint16_t offset = 0;  // of its first block; see offset_for()

  // A record of the layer that has it: a Slab, a LargeBlock, or the free spans' own.
  alignas(uint64_t) std::array<std::byte, 88> use{};

  [[nodiscard]] bool is(SpanKind wanted) const { return kind.load(kRelaxed) == wanted; }
  [[nodiscard]] uintptr_t first_block() const { return range.start + offset; }
  [[nodiscard]] bool is_large() const { return is(SpanKind::kLarge) || is(SpanKind::kMapped); }
  [[nodiscard]] bool holds_large_block_at(uintptr_t address) const { return is_large() && first_block() == address; }
  [[nodiscard]] size_t granules() const { return range.bytes / kGranule; }

  // The span whose `use` holds this record.
  static Span& around(const void* record) { return *pointer_to<Span>(address_of(record) - offsetof(Span, use)); }
};

static_assert(sizeof(Span) == 2 * kCacheLine);

// Arrays that start at one offset in their pages evict each other from the cache when they are walked in step. So spans
// start their blocks at different ones: whole lines, under kPageUnit and at most `room`. The offset follows from the
// address, so that memory which is reused meets the lines that it has left in the cache. It is hashed twice, since
// once would put spans at some distances all near one line.
constexpr uint16_t offset_for(uintptr_t start, size_t room) {
  const uint64_t once = start / kGranule * kGoldenRatio;
  const uint64_t twice = (once ^ (once >> 32)) * kGoldenRatio;
  const size_t lines = std::min(room / kCacheLine + 1, kPageUnit / kCacheLine);
  return static_cast<uint16_t>(((twice >> 32) * lines >> 32) * kCacheLine);
}

}  // namespace arena

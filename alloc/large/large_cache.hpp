// The large blocks that a heap's threads freed last.
#pragma once

#include "large/large.hpp"
#include "spans/evidence.hpp"
#include "spans/span_cache.hpp"

namespace arena {

// Of blocks over this size the cache holds one at most, and only if the last that was freed had the same size. More
// would keep much memory from merging, and from other threads.
inline constexpr size_t kLargestCached = kMiB;

// The granules of the shortest span for such a block, with room for its offset.
inline constexpr size_t kOversize = kLargestCached / kGranule + 2;

class LargeCache : public SpanCache<kOversize> {
 public:
  // A block that fits within a quarter, or null.
  Span* take(size_t size, size_t alignment) {
    const size_t least = large::span_bytes_for(size, alignment);
    const size_t most = least + least / 4;
    for (size_t granules = std::min(least / kGranule, kOversize); granules <= std::min(most / kGranule, kOversize);
         ++granules) {
      Span* span = newest(granules);
      if (span == nullptr || span->range.bytes > most || (span->first_block() & (alignment - 1)) != 0 ||
          span->offset + large::usable_for(size) > span->range.bytes) {
        continue;
      }
      remove(*span);
      LargeBlock::of(*span).usable_bytes = large::usable_for(size);
      span->kind.store(SpanKind::kLarge, kRelaxed);
      return span;
    }
    return nullptr;
  }

  // Before a block of that size is taken from the spans. The oversize one goes there first, and may merge to fit.
  void note_miss(size_t size) {
    if (Span* span = size > kLargestCached ? newest(kOversize) : nullptr) {
      remove(*span);
      spans::give(*span);
    }
    SpanCache::note_miss();
  }

  // A block that realloc has resized has a size that the program is unlikely to ask for.
  static bool suits(Span& span) {
    return span.range.bytes < kHugeBlock && span.is(SpanKind::kLarge) && !LargeBlock::of(span).was_resized;
  }

  // False if the block has to go to its shard.
  bool give(Span& span) {
    if (!suits(span)) return false;
    if (span.granules() >= kOversize &&
        (std::exchange(last_oversize_, span.granules()) != span.granules() || newest(kOversize) != nullptr)) {
      return false;
    }
    if (!add(span)) return false;
    if (span.trial != 0) evidence::end_trial(span, {span.first_block(), LargeBlock::of(span).usable_bytes});
    span.kind.store(SpanKind::kCached, kRelaxed);  // so that freeing it again is noticed
    return true;
  }

  bool release(size_t keep, Budget& budget) { return SpanCache::release(keep, budget, spans::give); }

 private:
  size_t last_oversize_ = 0;  // in granules
};

}  // namespace arena

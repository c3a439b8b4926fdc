// The large blocks that a heap's threads freed last.
#pragma once

#include "large/large.hpp"
#include "spans/evidence.hpp"
#include "spans/span_cache.hpp"

namespace arena {

// Longer blocks are kept from merging and from other threads only one at a time, and only if their size repeats.
inline constexpr size_t kLargestCached = kMiB;

class LargeCache : public SpanCache<kLargestCached / kGranule + 2> {
 public:
  // A block that fits within a quarter, or null.
  Span* take(size_t size, size_t alignment) {
    const size_t least = large::span_bytes_for(size, alignment);
    const size_t most = least + least / 4;
    for (size_t granules = std::min(least / kGranule, kLong); granules <= std::min(most / kGranule, kLong);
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

  // Before a block of that size is taken from the spans, where the long one may be what is missing.
  void note_miss(size_t size) {
    if (Span* span = size > kLargestCached ? newest(kLong) : nullptr) remove(*span), spans::give(*span);
    SpanCache::note_miss();
  }

  static bool suits(Span& span) {
    return span.range.bytes < kHugeBlock && span.is(SpanKind::kLarge) && !LargeBlock::of(span).was_resized;
  }

  // False if the block has to go to its shard.
  bool give(Span& span) {
    if (!suits(span)) return false;
    if (span.granules() >= kLong &&
        (std::exchange(last_long_, span.granules()) != span.granules() || newest(kLong) != nullptr)) {
      return false;
    }
    if (!add(span)) return false;
    if (span.trial != 0) evidence::end_trial(span, {span.first_block(), LargeBlock::of(span).usable_bytes});
    span.kind.store(SpanKind::kCached, kRelaxed);  // so that freeing it again is noticed
    return true;
  }

  bool release(size_t keep, Budget& budget) { return SpanCache::release(keep, budget, spans::give); }

 private:
  static constexpr size_t kLong = kLargestCached / kGranule + 2;

  size_t last_long_ = 0;  // in granules
};

}  // namespace arena

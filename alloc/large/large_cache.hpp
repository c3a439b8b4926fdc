// The large blocks that a heap's threads freed last.
#pragma once

#include "large/large.hpp"
#include "spans/huge_pages.hpp"
#include "spans/span_cache.hpp"

namespace arena {

// Beyond this, touching a block costs so much more than a shard's lock that keeping it from other threads does not pay.
inline constexpr size_t kLargestCached = kMiB;

class LargeCache : public SpanCache<kLargestCached / kGranule + 1> {
 public:
  // A block that fits within a quarter, or null. `size` is at most kLargestCached.
  Span* take(size_t size, size_t alignment) {
    const size_t least = large::span_bytes_for(size, alignment) / kGranule;
    const size_t most = std::min(least + least / 4, kLargestCached / kGranule + 1);
    for (size_t granules = least; granules <= most; ++granules) {
      Span* span = newest(granules);
      if (span == nullptr || (span->first_block() & (alignment - 1)) != 0 ||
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

  static bool suits(const Span& span) {
    return span.range.bytes <= kLargestCached + kGranule && span.is(SpanKind::kLarge);
  }

  // False if the block has to go to its shard.
  bool give(Span& span) {
    if (!suits(span) || !add(span)) return false;
    if (span.trial != 0) huge_pages::judge(span, {span.first_block(), LargeBlock::of(span).usable_bytes});
    span.kind.store(SpanKind::kCached, kRelaxed);  // so that freeing it again is noticed
    return true;
  }

  bool release(size_t keep, Budget& budget) { return SpanCache::release(keep, budget, spans::give); }
};

}  // namespace arena

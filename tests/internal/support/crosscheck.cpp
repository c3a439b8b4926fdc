#include "internal/support/crosscheck.hpp"

#include "caches/thread_caches.hpp"
#include "heaps/heaps.hpp"
#include "internal/support/fake_kernel.hpp"
#include "internal/support/require.hpp"
#include "spans/page_map.hpp"
#include "spans/shard.hpp"

namespace arena::crosscheck {
namespace {

// The sum of `amount(span)` over all spans.
template <typename Amount>
size_t sum_over_spans(Amount amount) {
  size_t sum = 0;
  spans::for_each_shard([&](const spans::Shard& shard) {
    shard.records.for_each([&](Span& span) { sum += span.is(SpanKind::kUnused) ? 0 : amount(span); });
  });
  return sum;
}

size_t waiting_in(Span& span) {
  REQUIRE(page_map::span_at(span.range.start) == &span);
  if (!span.is(SpanKind::kFree)) return 0;
  const Warmth warmth = FreeSpan::of(span).warmth;
  Span* following = FreeSpans::after(span);
  REQUIRE(page_map::span_at(span.range.end() - kGranule, page_map::Edge::kEnd) == &span);
  REQUIRE(following == nullptr || FreeSpan::of(*following).warmth != warmth);
  return warmth == Warmth::kCold ? 0 : span.range.bytes;
}

size_t live_in(Span& span) {
  if (span.is(SpanKind::kSlab)) return size_t{Slab::of(span).used} * Slab::of(span).shape().block_bytes;
  return span.is_large() ? LargeBlock::of(span).usable_bytes + 0 : 0;
}

size_t cached_flags_in(Span& span) {
  const Slab& slab = Slab::of(span);
  return span.is(SpanKind::kSlab) ? slab.count_used() - slab.count_live() : 0;
}

// A bin relies on finding a free block in any slab that is listed as having one. True if its count lags far.
bool of_slab(const Slab& slab) {
  if (slab.place == Place::kCurrent) return false;
  const size_t used = slab.count_used();
  REQUIRE(used <= slab.used && (used == 0) == (slab.place == Place::kEmpty));
  REQUIRE(used < slab.blocks || slab.place == Place::kFull);
  return slab.used - used > slab.shape().blocks / 8U;
}

// One slab of each class may be taken to be on its way to empty, and go uncounted. The result is the bytes of all.
size_t of_heap(const Heap& heap) {
  REQUIRE(heap.is_consistent());
  std::array<size_t, kClasses> slabs{};
  std::array<size_t, kClasses> used{};
  std::array<bool, kClasses> has_uncounted{};
  size_t bytes = 0;
  heap.for_each_slab([&](const Slab& slab) {
    if (of_slab(slab)) REQUIRE(!std::exchange(has_uncounted[index_of(slab.size_class)], true));
    slabs[index_of(slab.size_class)] += slab.place == Place::kEmpty ? 0 : 1;
    used[index_of(slab.size_class)] += slab.used;
    bytes += slab.span().range.bytes;
  });
  for_each_class([&](SizeClass size_class) {
    REQUIRE(heap.slabs(size_class) == slabs[index_of(size_class)]);
    REQUIRE(heap.used_blocks(size_class) == used[index_of(size_class)]);
  });
  return bytes;
}

// The result is the blocks on its stacks.
size_t of_cache(const ThreadCache& cache) {
  size_t stacked = 0;
  for_each_class([&](SizeClass size_class) {
    const Bin& bin = cache.bins[size_class];
    stacked += bin.stacked;
    if (!bin.has_slab()) return;
    const Slab& slab = bin.slab();
    REQUIRE(slab.place == Place::kCurrent && slab.size_class == size_class);
    REQUIRE(slab.taker == &cache && cache.home->has(slab));
  });
  for (const ThreadCache::Delayed& delayed : cache.delayed()) {
    REQUIRE(*delayed.flag == State::kLive && (*delayed.slab).heap.load()->kind != HeapKind::kPrivate);
  }
  return stacked;
}

}  // namespace

void of_spans() {
  const auto over_mappings = [](auto amount) {
    return sum_over_spans([&](Span& span) { return span.is(SpanKind::kMapped) ? amount(span) : 0; });
  };
  REQUIRE(account.mapped == sum_over_spans([](Span& span) { return span.range.bytes; }));
  REQUIRE(account.used == sum_over_spans([](Span& span) { return span.is(SpanKind::kFree) ? 0 : span.range.bytes; }));
  REQUIRE(account.waiting == sum_over_spans(waiting_in));
  REQUIRE(account.mappings == over_mappings([](Span&) { return size_t{1}; }));
  REQUIRE(account.mapping_bytes == over_mappings([](Span& span) { return span.range.bytes; }));
  REQUIRE(account.mapping_live == over_mappings(live_in));
}

void of_everything() {
  of_spans();
  size_t borrowed = 0;
  size_t loose = 0;
  size_t slab_bytes = 0;
  size_t stacked = 0;
  Heaps::for_each([&](Heap& heap) {
    const os::Guard guard(heap.lock);
    slab_bytes += of_heap(heap);
    heap.report(1);
    borrowed += heap.borrowed_bytes();
    loose += heap.loose_bytes();
  });
  ThreadCaches::for_each([&](const ThreadCache& cache) { stacked += of_cache(cache); });

  REQUIRE(slab_bytes == sum_over_spans([](Span& span) { return span.is(SpanKind::kSlab) ? span.range.bytes : 0; }));
  REQUIRE(account.borrowed == borrowed);
  REQUIRE(account.loose == loose);
  REQUIRE(account.live == sum_over_spans(live_in));
  REQUIRE(stacked == sum_over_spans(cached_flags_in));
}

size_t resident_bytes_in(SpanKind kind) {
  return sum_over_spans([=](Span& span) { return span.is(kind) ? fake::resident_bytes(span.range) : 0; });
}

void of_nothing_left() {
  of_everything();
  REQUIRE(account.used == 0);
  REQUIRE(account.waiting == 0);
  REQUIRE(account.borrowed == 0);
  REQUIRE(account.loose == 0);
  REQUIRE(account.in_caches == 0);
  REQUIRE(account.live == 0);
}

}  // namespace arena::crosscheck

#include "internal/support/audit.hpp"

#include "heaps/shared_heap.hpp"
#include "heaps/thread_heap.hpp"
#include "internal/support/fake_kernel.hpp"
#include "internal/support/require.hpp"
#include "spans/granule_bits.hpp"
#include "spans/shard.hpp"

namespace arena::audit {
namespace {

// The sum of `amount(span)` over all spans.
template <typename Amount>
size_t sum_over_spans(Amount amount) {
  size_t sum = 0;
  spans::for_each_shard([&](const spans::Shard& shard) {
    for (SpanRecords::Page* records = shard.records.newest_page(); records != nullptr; records = records->older) {
      for (Span& span : records->spans) sum += span.is(SpanKind::kUnused) ? 0 : amount(span);
    }
  });
  return sum;
}

size_t waiting_in(Span& span) {
  REQUIRE(page_map::span_at(span.range.start) == &span);
  if (!span.is(SpanKind::kFree)) return 0;
  REQUIRE(FreeSpans::after(span) == nullptr);
  return granule_bits::count(granule_bits::kResident, span.range);
}

size_t live_in(Span& span) {
  if (span.is(SpanKind::kSlab)) return Slab::of(span).used_bytes();
  return span.is(SpanKind::kLarge) || span.is(SpanKind::kMapped) ? LargeBlock::of(span).usable_bytes + 0 : 0;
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

void of_everything(const std::vector<Heap*>& others) {
  of_spans();
  size_t borrowed = 0;
  size_t loose = 0;
  size_t slab_bytes = 0;
  bool has_parcels = false;
  const auto count = [&](Heap& heap, size_t its_borrowed) {
    REQUIRE(heap.is_consistent());
    heap.report(0);
    borrowed += its_borrowed;
    loose += heap.loose_bytes();
    heap.for_each_slab([&](const Slab& slab) { slab_bytes += slab.span().range.bytes; });
    has_parcels = has_parcels || (heap.kind != HeapKind::kPrivate && !heap.inbox.empty());
  };
  ThreadHeaps::for_each([&](ThreadHeap& heap) { count(heap, heap.all_borrowed_bytes()); });
  shared_heaps::for_each([&](SharedHeap& heap) { count(heap, heap.borrowed_bytes()); });
  for (Heap* heap : others) count(*heap, heap->borrowed_bytes());

  REQUIRE(slab_bytes == sum_over_spans([](Span& span) { return span.is(SpanKind::kSlab) ? span.range.bytes : 0; }));
  REQUIRE(account.borrowed == borrowed);
  REQUIRE(account.loose == loose);
  REQUIRE(account.live == sum_over_spans(live_in));
  REQUIRE((account.travelling_bytes != 0) == has_parcels && account.travelling_bytes <= account.travelling);
}

size_t resident_bytes_in(SpanKind kind) {
  return sum_over_spans([=](Span& span) { return span.is(kind) ? fake::resident_bytes(span.range) : 0; });
}

void of_nothing_left() {
  of_spans();
  REQUIRE(account.used == 0);
  REQUIRE(account.waiting == 0);
  REQUIRE(account.borrowed == 0);
  REQUIRE(account.loose == 0);
  REQUIRE(account.travelling == 0 && account.travelling_bytes == 0);
  REQUIRE(account.live == 0);
}

}  // namespace arena::audit

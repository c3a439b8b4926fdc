#include "spans/spans.hpp"

#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "spans/free_spans.hpp"
#include "spans/page_map.hpp"
#include "stats/census.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Spans, NeighboursMergeInWhateverOrderTheyAreGiven) {
  spans::give(take_span(kChunk));
  std::array<size_t, 4> order{0, 1, 2, 3};
  do {
    std::array<Span*, 4> quarters{};
    for (Span*& quarter : quarters) quarter = &take_span(kChunk / 4);
    for (const size_t index : order) spans::give(*quarters[index]);
    spans::give(take_span(kChunk));
    ASSERT_EQ(account.mapped, kChunk);
  } while (std::ranges::next_permutation(order).found);
}

TEST_ON(every_page_size, Spans, ResidentPagesAreUsedBeforeNewOnes) {
  Span& first = take_and_touch(8 * kGranule);
  take_span(kGranule);
  const Range warm = give_span(first);
  const spans::Taken taken = spans::take(request_for(kGranule));
  EXPECT_TRUE(taken.is_resident && taken.new_bytes == 0 && warm.contains(taken.span->range.start));
}

TEST_ON(small_pages, Spans, AWarmSpanThatIsTooShortServesWithTheColdPagesOnEitherSide) {
  for (const bool is_last : {false, true}) {
    Span& span = take_span(8 * kMiB);
    spans::shrink(span, 4 * kMiB);
    Span& upper = take_span(4 * kMiB);
    const Range whole{span.range.start, 8 * kMiB};
    spans::give(is_last ? span : upper);
    release_spans();
    const Range warm = give_span(is_last ? upper : span);
    const spans::Taken taken = spans::take(request_for(6 * kMiB));
    EXPECT_EQ(whole.overlap(taken.span->range).bytes, 6 * kMiB);
    EXPECT_TRUE(taken.written.start == warm.start && taken.written.bytes == warm.bytes);
    EXPECT_EQ(taken.new_bytes, 2 * kMiB);
    spans::give(*taken.span);
    release_spans();
    spans::unmap_free();
  }
}

TEST_ON(small_pages, Spans, OthersLeaveAGrowingSpanItsRoomWhileThereIsMore) {
  spans::give(take_span(16 * kMiB));
  Span& growing = *spans::take({.bytes = kMiB, .shard = 0, .block_bytes = kMiB, .is_growing = true}).span;
  take_span(kGranule, 1);
  take_span(4 * kMiB);
  EXPECT_TRUE(spans::grow(growing, 12 * kMiB, false));
  EXPECT_EQ(account.waiting, 0U);
}

TEST_ON(small_pages, Spans, AGrowingSpanPassesALargerOneByThatItsAlignmentDoesNotFit) {
  constexpr size_t kBytes = 32 * kGranule;
  Span& aligned = take_span(8 * kMiB);
  spans::shrink(aligned, kBytes);
  take_span(kGranule);
  Span& larger = take_span(kBytes + 2 * kGranule);
  take_span(8 * kMiB - 2 * kBytes - 3 * kGranule);
  const Range fitting = give_span(aligned);
  spans::give(larger);
  const spans::Request request{
      .bytes = kBytes, .shard = 0, .block_bytes = kBytes, .alignment = 4 * kGranule, .is_growing = true};
  EXPECT_EQ(spans::take(request).span->range.start, fitting.start);
}

TEST_ON(every_page_size, Spans, EveryAlignmentIsMetThoughTheKernelGivesNone) {
  for (size_t alignment = kGranule; alignment <= 64 * kMiB; alignment *= 2) {
    os::map(os::page_size());
    const Span* span =
        spans::take({.bytes = kGranule, .shard = 0, .block_bytes = kGranule, .alignment = alignment}).span;
    ASSERT_NE(span, nullptr);
    EXPECT_EQ(span->range.start % alignment, 0U);
  }
}

TEST_ON(every_page_size, Spans, ASpanGrowsOnlyOverFreeSpace) {
  Span& span = take_span(4 * kGranule);
  ASSERT_TRUE(spans::grow(span, 8 * kGranule, false));
  const size_t room = take_span(kGranule).range.start - span.range.start;
  EXPECT_FALSE(spans::grow(span, room + kGranule, false));
  EXPECT_TRUE(spans::grow(span, room, false));
  EXPECT_TRUE(spans::shrink(span, kGranule));
  EXPECT_EQ(span_bytes_in_use(), 2 * kGranule);
}

TEST_ON(small_pages, Spans, TheHeapGrowsInFewSteps) {
  for (int i = 0; i < 1024; ++i) take_span(kMiB);
  EXPECT_LT(fake::calls(fake::Call::kMmap), 100U);
}

TEST_ON(small_pages, Spans, NearlyAllOfALimitedAddressSpaceIsUsable) {
  fake::limit_address_space(200 * kMiB);
  while (spans::take({.bytes = kMiB, .shard = 0, .block_bytes = kGranule, .is_growing = true}).span != nullptr) {
  }
  EXPECT_GE(span_bytes_in_use(), 185 * kMiB);
}

TEST_ON(every_page_size, Spans, RunningOutOfRecordsLosesNothing) {
  Span& whole = take_span(4 * kGranule);
  spans::give(take_span(kGiB));
  fake::fail(fake::Call::kMmap);
  size_t taken = whole.range.bytes;
  while (spans::take(request_for(kGranule)).span != nullptr) taken += kGranule;
  EXPECT_LT(taken, kGiB);
  EXPECT_FALSE(spans::shrink(whole, kGranule));
  EXPECT_EQ(span_bytes_in_use(), taken);
  fake::heal();
  EXPECT_TRUE(spans::shrink(whole, kGranule));
}

TEST_ON(every_page_size, PageMap, LeadsToSpansInEveryWindow) {
  std::array<Span*, 5> taken{};
  for (Span*& span : taken) span = &take_span(page_map::kWindowBytes / 2);
  for (Span* span : taken) EXPECT_EQ(page_map::span_at(span->range.start), span);
  for (Span* span : taken) spans::give(*span);
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(small_pages, PageMap, IsSafeToAskAboutAnyAddress) {
  take_span(kGranule);
  for (const uintptr_t address : {uintptr_t{0}, uintptr_t{16}, address_of(&errno), bit(47), bit(63), UINTPTR_MAX}) {
    const Span* span = page_map::span_at(address);
    EXPECT_TRUE(span == nullptr || !span->range.contains(address));
  }
}

TEST(SpanLists, ASpanIsFoundForEverySizeThatItHoldsAndNoOther) {
  for (size_t granules = 1; granules < bit(33); granules += 1 + granules / 7) {
    SpanLists lists;
    Span span;
    span.range = {0, granules * kGranule};
    lists.insert(span);
    ASSERT_EQ(lists.fitting(kGranule, kGranule), &span);
    ASSERT_EQ(lists.fitting(span.range.bytes, kGranule), &span);
    ASSERT_EQ(lists.fitting(span.range.bytes + kGranule, kGranule), nullptr);
    lists.remove(span);
    ASSERT_EQ(lists.fitting(kGranule, kGranule), nullptr);
  }
}

TEST_ON(every_page_size, Bookkeeping, GivesZeroedLinesThatAreNotResidentUntilTouched) {
  const auto resident = [] { return stats::take_census(stats::Depth::kPages).totals.bookkeeping_bytes; };
  const Range range{address_of(bookkeeping::allocate(kMiB)), kMiB};
  EXPECT_EQ(range.start % kCacheLine, 0U);
  EXPECT_LE(resident(), os::page_size());
  EXPECT_EQ(std::count(pointer_to<char>(range.start), pointer_to<char>(range.end()), 0), kMiB);
  touch(range);
  EXPECT_GE(resident(), kMiB);
}

}  // namespace
}  // namespace arena

#include "spans/large.hpp"

#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "os/memory.hpp"
#include "support/block.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Large, ZeroingLeavesFreshPagesUntouched) {
  EXPECT_EQ(fake::resident_bytes(large::allocate(kMiB, 16, Fill::kZero)->range), 0U);
}

TEST_ON(every_page_size, Large, ZeroingCleansUsedPagesWhetherFewOrAllWereWritten) {
  constexpr size_t kSize = 2 * kMiB - 100;
  for (const size_t step : {size_t{1000}, kMiB / 2, kSize - 1, size_t{1000}}) {
    Span& span = *large::allocate(kSize, 16, Fill::kZero);
    ASSERT_TRUE(support::is_zero(pointer_to(span.range.start), kSize));
    os::discard(span.range);  // reading made the pages count as resident
    for (size_t offset = 0; offset < kSize; offset += step) *pointer_to<char>(span.range.start + offset) = 1;
    large::free(span);
  }
}

TEST_ON(every_page_size, Large, PagesThatTheKernelWouldNotTakeBackAreStillZeroed) {
  give_span(take_and_touch(kMiB));
  fake::fail(fake::Call::kMadvise);
  spans::return_all();
  EXPECT_TRUE(support::is_zero(pointer_to(large::allocate(kMiB, 16, Fill::kZero)->range.start), kMiB));
}

TEST_ON(every_page_size, Large, ABlockGrowsInManyStepsWithoutACopyAndWithFewSystemCalls) {
  Ledger ledger;
  Span& span = *large::allocate(spans::least_mapping(), 16, Fill::kGrowing);
  ledger.add({span.range.start, spans::least_mapping()});
  for (size_t size = spans::least_mapping(); size < 64 * kMiB; size += 300'000) {
    const uintptr_t start = span.range.start;
    ASSERT_TRUE(large::resize(span, size)) << size;
    ledger.move(start, {span.range.start, size});
  }
  EXPECT_LT(fake::calls(fake::Call::kMremap), 20U);
  large::free(span);
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_page_size, Large, AVeryLargeBlockIsUnmappedAsItShrinksAndWhenItIsFreed) {
  Span& span = *large::allocate(4 * spans::kLargestSpan, 16, Fill::kAnything);
  const Range range = span.range;
  ASSERT_TRUE(large::resize(span, 2 * spans::kLargestSpan));
  EXPECT_FALSE(fake::is_mapped(range.end() - 1));
  large::free(span);
  EXPECT_FALSE(fake::is_mapped(range.start));
}

TEST_ON(small_pages, Large, AnImpossibleRequestNeverReachesTheKernel) {
  EXPECT_EQ(large::allocate(SIZE_MAX, 16, Fill::kAnything), nullptr);
  EXPECT_EQ(large::allocate(1, bit(63), Fill::kAnything), nullptr);
  EXPECT_EQ(fake::calls(fake::Call::kMmap), 0U);
}

}  // namespace
}  // namespace arena

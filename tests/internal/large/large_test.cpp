#include "large/large.hpp"

#include <sys/mman.h>

#include <cstring>
#include <random>

#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "large/large_cache.hpp"
#include "os/memory.hpp"
#include "spans/contents.hpp"
#include "support/block.hpp"

namespace arena {
namespace {

constexpr size_t kLargestSpan = 256 * kMiB;

Span& allocate_large(size_t size, Fill fill) { return *large::allocate(0, size, 16, fill).span; }

TEST_ON(every_page_size, Large, ZeroingLeavesFreshPagesUntouched) {
  EXPECT_EQ(fake::resident_bytes(allocate_large(kMiB, Fill::kZero).range), 0U);
}

TEST_ON(every_page_size, Large, ZeroingCleansUsedPagesWhetherFewOrAllWereWritten) {
  constexpr size_t kSize = 2 * kMiB - 100;
  for (const size_t step : {size_t{1000}, kMiB / 2, kSize - 1, size_t{1000}}) {
    Span& span = allocate_large(kSize, Fill::kZero);
    ASSERT_TRUE(support::is_zero(pointer_to(span.first_block()), kSize));
    os::discard(span.range.inner(os::page_size()));  // reading made the pages count as resident
    for (size_t offset = 0; offset < kSize; offset += step) *pointer_to<char>(span.first_block() + offset) = 1;
    large::free(span);
  }
}

TEST_ON(every_page_size, Large, PagesThatTheKernelWouldNotTakeBackAreStillZeroed) {
  give_span(take_and_touch(2 * kMiB));
  fake::fail(fake::Call::kMadvise);
  release_spans();
  EXPECT_TRUE(support::is_zero(pointer_to(allocate_large(kMiB, Fill::kZero).first_block()), kMiB));
}

TEST_ON(small_pages, Large, BlocksThatGrowSideBySideCanEachDoubleInPlace) {
  give_span(take_and_touch(8 * kMiB));
  std::array<Span*, 8> blocks{};
  for (Span*& span : blocks) span = &allocate_large(128 * kKiB, Fill::kGrowing);
  for (Span* span : blocks) EXPECT_TRUE(large::resize(*span, 256 * kKiB, large::Moving::kForbidden));
}

TEST(Offsets, ThoseOf32SpansAtAnyDistanceCrowdNoSetOfAnEightWayCache) {
  for (size_t granules = 1; granules <= 4096; ++granules) {
    std::array<int, kPageUnit / kCacheLine> spans_on_line{};
    for (size_t span = 0; span < 32; ++span) {
      ++spans_on_line.at(offset_for(kGiB + span * granules * kGranule, kPageUnit) / kCacheLine);
    }
    ASSERT_LE(std::ranges::max(spans_on_line), 8) << granules;
  }
}

TEST_ON(every_page_size, Large, ABlockGrowsInManyStepsWithoutACopyAndWithFewSystemCalls) {
  Ledger ledger;
  Span& span = allocate_large(4 * kMiB, Fill::kGrowing);
  ledger.add({span.first_block(), 4 * kMiB});
  for (size_t size = 4 * kMiB; size < 64 * kMiB; size += 300'000) {
    const uintptr_t start = span.first_block();
    ASSERT_TRUE(large::resize(span, size)) << size;
    ledger.move(start, {span.first_block(), size});
  }
  EXPECT_LT(fake::calls(fake::Call::kMremap), 20U);
  large::free(span);
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_page_size, Large, AVeryLargeBlockIsUnmappedAsItShrinksAndWhenItIsFreed) {
  Span& span = allocate_large(4 * kLargestSpan, Fill::kAnything);
  const Range range = span.range;
  ASSERT_TRUE(large::resize(span, 2 * kLargestSpan));
  EXPECT_FALSE(fake::is_mapped(range.end() - 1));
  large::free(span);
  EXPECT_FALSE(fake::is_mapped(range.start));
}

// The program's advice splits the kernel's mapping, and mremap grows only a single one.
TEST_ON(small_pages, Large, ABlockAcrossSeveralMappingsGrowsWithoutASecondCopyEvenIfTheyCannotBeJoined) {
  for (const bool can_join : {true, false}) {
    Span& span = allocate_large(20 * kMiB, Fill::kAnything);
    support::fill(pointer_to(span.first_block()), 20 * kMiB, 1);
    const Range old = span.range;
    os::prefer({old.start + 4 * kMiB, kChunk}, os::PageKind::kHuge);
    if (!can_join) fake::fail(fake::Call::kMremap);
    size_t left_at_the_end = 0;
    fake::before_next(fake::Call::kMunmap, [&] { left_at_the_end = fake::resident_bytes(old); });
    ASSERT_TRUE(large::resize(span, 80 * kMiB));
    EXPECT_TRUE(support::holds(pointer_to(span.first_block()), 20 * kMiB, 1));
    EXPECT_EQ(left_at_the_end, 0U);
    fake::before_next(fake::Call::kCount, nullptr);
  }
}

TEST_ON(small_pages, Large, ASparseBlockThatCannotGrowInPlaceMovesWithoutBeingRead) {
  Span& span = allocate_large(kMiB, Fill::kAnything);
  take_span(span.range.bytes - 8 * kGranule);
  ASSERT_TRUE(large::resize(span, 2 * kMiB));
  EXPECT_LE(fake::resident_bytes(span.range), 4 * kPageUnit);
}

TEST_ON(small_pages, Large, AShrunkBlocksTailServesTheNextAndItsStubIsNotCached) {
  Span& span = allocate_large(512 * kKiB, Fill::kAnything);
  ASSERT_TRUE(large::resize(span, 100 * kKiB));
  EXPECT_EQ(allocate_large(512 * kKiB, Fill::kAnything).range.start, span.range.end());
  EXPECT_FALSE(LargeCache::suits(span));
}

TEST_ON(small_pages, Large, HugeBlocksGetMappingsOfTheirOwnWhileTheyAreBarelyWrittenTo) {
  const auto is_kept = [](size_t written) {
    Span& span = allocate_large(kHugeBlock, Fill::kAnything);
    for (size_t offset = 0; offset < written; offset += kPageUnit) touch({span.first_block() + offset, 1});
    large::free(span);
    return release_spans() >= kHugeBlock;
  };
  EXPECT_TRUE(is_kept(kHugeBlock));
  is_kept(kMiB);
  EXPECT_FALSE(is_kept(kMiB));
  int rounds = 0;
  while (!is_kept(kHugeBlock)) ASSERT_LT(++rounds, 16);
  is_kept(kMiB);
  spans::limits.keeps_pages = true;
  EXPECT_TRUE(is_kept(kMiB));
}

TEST_ON(small_pages, Large, AnImpossibleRequestNeverReachesTheKernel) {
  EXPECT_EQ(large::allocate(0, SIZE_MAX, 16, Fill::kAnything).span, nullptr);
  EXPECT_EQ(large::allocate(0, 1, bit(63), Fill::kAnything).span, nullptr);
  EXPECT_EQ(fake::calls(fake::Call::kMmap), 0U);
}

// Not on page boundaries, and between bytes that have to stay.
Range used_memory(size_t bytes) {
  const Range data{take_span(bytes + kChunk).range.start + kMiB + 100, bytes};
  touch({data.start - 1, 1});
  touch({data.end(), 1});
  return data;
}

void expect_only_it_is_zero(Range data) {
  EXPECT_TRUE(support::is_zero(pointer_to(data.start), data.bytes));
  EXPECT_TRUE(*pointer_to<char>(data.start - 1) == 1 && *pointer_to<char>(data.end()) == 1);
}

TEST_ON(every_page_size, LargeZero, AFullTableIsClearedInPlaceWithNoSystemCall) {
  const Range data = used_memory(4 * kMiB);
  touch(data);
  const size_t calls = fake::calls(fake::Call::kMadvise);
  large::zero(data);
  EXPECT_EQ(fake::calls(fake::Call::kMadvise), calls);
  expect_only_it_is_zero(data);
}

TEST_ON(every_page_size, LargeZero, SoIsOneWithBlankPartsWhereverTheyLie) {
  const Range data = used_memory(4 * kMiB);
  const size_t calls = fake::calls(fake::Call::kMadvise);
  for (size_t blank = 0; blank < data.bytes / 3 * 2; blank += kMiB / 4) {
    touch(data);
    std::memset(pointer_to(data.start + blank / 2), 0, blank);
    large::zero(data);
    expect_only_it_is_zero(data);
  }
  EXPECT_EQ(fake::calls(fake::Call::kMadvise), calls);
}

TEST_ON(every_page_size, LargeZero, AHugeSparseTableGoesBackToTheKernel) {
  const Range data = used_memory(kHugeBlock + kMiB);
  for (size_t offset = 0; offset < data.bytes; offset += kMiB) touch({data.start + offset, 1});
  large::zero(data);
  EXPECT_LE(fake::resident_bytes(data), 5 * os::page_size());
  expect_only_it_is_zero(data);
}

// The kernel's page of zeros serves a read, so the test makes the rest of the table read-only.
TEST_ON(small_pages, LargeZero, ATableThatWasFilledInPartIsWrittenToLittleFurther) {
  for (size_t filled = 64 * kKiB; filled < 4 * kMiB; filled += filled / 3) {
    const Range data = used_memory(8 * kMiB);
    touch({data.start, filled});
    const Range rest = Range::between(data.start + filled / 4 * 5 + 2 * kPageUnit, data.end()).inner(kPageUnit);
    ASSERT_EQ(mprotect(pointer_to(rest.start), rest.bytes, PROT_READ), 0);
    large::zero(data);
    expect_only_it_is_zero(data);
  }
}

TEST_ON(every_page_size, LargeZero, GivesZerosWhereMadviseFailsOrDoesNothing) {
  for (const bool is_deaf : {false, true}) {
    const Range data = used_memory(kHugeBlock + kMiB);
    touch({data.end() - kMiB / 2, kMiB / 2});
    is_deaf ? (fake::heal(), fake::deafen_madvise()) : fake::fail(fake::Call::kMadvise);
    large::zero(data);
    expect_only_it_is_zero(data);
  }
}

TEST_ON(small_pages, LargeZero, ReturnsNoPageOfAProgramThatWantsNoFaults) {
  spans::limits.keeps_pages = true;
  large::zero(used_memory(kHugeBlock + kMiB));
  EXPECT_EQ(fake::discarded_bytes(), 0U);
}

TEST_ON(every_page_size, Large, ACopyHasEveryByteWhereverItsZerosLie) {
  constexpr size_t kSize = kMiB + 100;
  std::mt19937 random(1);
  for (size_t stretches = 0; stretches < 24; ++stretches) {
    std::vector<char> bytes(kSize);
    for (size_t i = 0; i < stretches; ++i) {
      const size_t start = i == 3 ? kSize - 1 : random() % kSize;
      std::fill_n(&bytes[start], std::min(kSize - start, bit(random() % 18)), 1);
    }
    Span& target = allocate_large(kSize, Fill::kAnything);
    std::memset(pointer_to(target.first_block()), 2, kSize);
    contents::copy(target.first_block(), {address_of(bytes.data()), kSize});
    EXPECT_EQ(std::memcmp(pointer_to(target.first_block()), bytes.data(), kSize), 0) << stretches;
    large::free(target);
  }
}

TEST_ON(small_pages, LargeCache, KeepsNothingUntilItHasMissedAndThenOnlyWhatTheAccountLends) {
  LargeCache cache;
  Span& span = allocate_large(100 * kKiB, Fill::kAnything);
  EXPECT_FALSE(cache.give(span));
  for (int cycle = 0; cycle < 10; ++cycle) {
    cache.note_miss(100 * kKiB);
    while (cache.give(allocate_large(100 * kKiB, Fill::kAnything))) {
    }
  }
  EXPECT_EQ(account.borrowed, account.borrowed.limit);
  EXPECT_TRUE(cache.bytes() <= account.borrowed.limit && cache.bytes() + span.range.bytes > account.borrowed.limit);
  EXPECT_EQ(cache.take(70 * kKiB, 16), nullptr);
  EXPECT_NE(cache.take(100 * kKiB, 16), nullptr);
  cache.shrink(Age::kAny);
  EXPECT_EQ(account.borrowed, 0U);
}

TEST_ON(small_pages, LargeCache, KeepsOneLongBlockIfItsSizeRepeatsAndGivesItUpForAnother) {
  account.borrowed.limit = kGiB;
  LargeCache cache;
  const auto give_new = [&](size_t size) {
    return cache.note_miss(size), cache.give(allocate_large(size, Fill::kAnything));
  };
  for (const size_t size : {4 * kMiB, 6 * kMiB, 4 * kMiB, 6 * kMiB}) EXPECT_FALSE(give_new(size));
  give_new(6 * kMiB);
  ASSERT_TRUE(give_new(6 * kMiB));
  EXPECT_FALSE(cache.give(allocate_large(6 * kMiB, Fill::kAnything)));
  EXPECT_EQ(cache.take(4 * kMiB, 16), nullptr);
  cache.note_miss(4 * kMiB);
  EXPECT_TRUE(cache.bytes() == 0 && account.waiting >= 6 * kMiB);
}

}  // namespace
}  // namespace arena

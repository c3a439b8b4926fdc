// The policy is judged by the advice that it gives, and what each of the system's modes would make of that.
#include "spans/huge_pages.hpp"

#include <algorithm>

#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "os/memory.hpp"
#include "settings/settings.hpp"
#include "spans/large.hpp"

namespace arena {
namespace {

using fake::HugeMode;

// Spans of 1 MiB, each with `touched` bytes written. To save time, those on huge pages stay untouched.
std::vector<Span*> grow_heap(size_t bytes, size_t touched) {
  std::vector<Span*> taken(bytes / kMiB);
  for (Span*& span : taken) {
    span = &take_span(kMiB);
    if (fake::huge_bytes(HugeMode::kMadvise, span->range) == 0) touch({span->range.start, touched});
  }
  return taken;
}

TEST_ON(small_pages, HugePages, ASmallHeapGetsNoneEvenWhereTheModeIsAlways) {
  grow_heap(kHugePageThreshold - kChunk, kMiB);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), 0U);
}

TEST_ON(small_pages, HugePages, ALargeHeapThatIsFilledGetsThemAlikeUnderAlwaysAndMadvise) {
  grow_heap(8 * kHugePageThreshold, kMiB);
  EXPECT_GE(fake::huge_bytes(HugeMode::kMadvise), 6 * kHugePageThreshold);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), fake::huge_bytes(HugeMode::kMadvise));
}

TEST_ON(small_pages, HugePages, ALargeHeapThatIsBarelyTouchedGetsNone) {
  grow_heap(16 * kHugePageThreshold, 16 * kKiB);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), 0U);
}

TEST_ON(small_pages, HugePages, AFewFilledBlocksAmongManyBarelyTouchedOnesEarnNone) {
  for (int i = 0; i < 32; ++i) {
    grow_heap(2 * kMiB, kMiB);
    grow_heap(6 * kMiB, 16 * kKiB);
  }
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), 0U);
}

TEST_ON(small_pages, HugePages, BlocksThatAreNotTouchedYetDoNotCountAgainstThem) {
  for (int i = 0; i < 32; ++i) {
    grow_heap(2 * kMiB, kMiB);
    grow_heap(2 * kMiB, 0);
  }
  EXPECT_GE(fake::huge_bytes(HugeMode::kMadvise), 64 * kMiB);
}

TEST_ON(small_pages, HugePages, AFilledBlockDoesNotSpeakForAnUntouchedNeighbourInItsChunk) {
  for (int i = 0; i < 64; ++i) {
    take_and_touch(256 * kKiB);
    take_span(kChunk - 256 * kKiB);
  }
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), 0U);
}

TEST_ON(small_pages, HugePages, AHeapThatHasBecomeSmallAgainGetsNone) {
  settings.reserve = 0;
  for (Span* span : grow_heap(8 * kHugePageThreshold, kMiB)) spans::give(*span);
  for (const Span* span : grow_heap(kHugePageThreshold - kChunk, kMiB)) {
    EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways, span->range), 0U);
  }
}

TEST_ON(small_pages, HugePages, LittleEvidenceEarnsFew) {
  touch(take_span(256 * kKiB).range);
  for (int i = 0; i < 16; ++i) touch({take_span(16 * kMiB).range.start, 1});
  EXPECT_LE(fake::huge_bytes(HugeMode::kAlways), kChunk);
}

TEST_ON(small_pages, HugePages, WhatPassesTheReserveGoesBackInWholeChunksFirst) {
  take_span(kGranule);
  const Range range = give_span(take_and_touch(9 * kMiB));
  ASSERT_LT(fake::resident_bytes(range), range.bytes);
  for (uintptr_t chunk = align_down(range.start, kChunk); chunk < range.end(); chunk += kChunk) {
    const Range part = range.overlap({chunk, kChunk});
    const size_t resident = fake::resident_bytes(part);
    EXPECT_TRUE(resident == 0 || resident == part.bytes) << resident;
  }
}

TEST_ON(small_pages, HugePages, TheyStopSoonAfterAProgramTurnsSparse) {
  grow_heap(8 * kHugePageThreshold, kMiB);
  grow_heap(256 * kMiB, 1);
  const size_t before = fake::huge_bytes(HugeMode::kAlways);
  grow_heap(256 * kMiB, 1);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), before);
}

TEST_ON(every_page_size, HugePages, NoneAreAskedForWhenSwitchedOffOrOnLargerPages) {
  settings.huge_pages = os::page_size() != 4 * kKiB;
  grow_heap(2 * kHugePageThreshold, kMiB);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways), 0U);
}

TEST_ON(small_pages, HugePages, ARangeIsMarkedSmallBeforePartOfItIsReturned) {
  const std::vector<Span*> taken = grow_heap(4 * kHugePageThreshold, kMiB);
  ASSERT_GT(fake::huge_bytes(HugeMode::kMadvise), kHugePageThreshold);
  for (size_t i = 0; i < taken.size(); i += 2) spans::give(*taken[i]);
  EXPECT_GT(spans::return_all(), 0U);
  EXPECT_EQ(fake::refillable_discards(), 0U);
}

TEST_ON(small_pages, HugePages, SoIsOneWithPagesReturnedFromInsideASpan) {
  const std::vector<Span*> taken = grow_heap(4 * kHugePageThreshold, kMiB);
  for (const Span* span : taken) EXPECT_TRUE(spans::return_pages({span->range.start + kGranule, kGranule}));
  EXPECT_EQ(fake::refillable_discards(), 0U);
}

TEST_ON(small_pages, HugePages, SoIsOneThatIsZeroedByReturningIt) {
  const std::vector<Span*> taken = grow_heap(4 * kHugePageThreshold, kMiB);
  const auto huge =
      std::ranges::find_if(taken, [](Span* span) { return fake::huge_bytes(HugeMode::kMadvise, span->range) != 0; });
  ASSERT_NE(huge, taken.end());
  const Range range = give_span(**huge);
  ASSERT_EQ(large::allocate(kMiB, 16, Fill::kZero)->range.start, range.start);
  EXPECT_EQ(fake::refillable_discards(), 0U);
}

TEST_ON(small_pages, HugePages, TheFakeKernelNoticesAReturnThatKhugepagedWouldUndo) {
  const Range chunk = Range{os::map(2 * kChunk), 2 * kChunk}.inner(kChunk);
  os::discard({chunk.start, kGranule});
  EXPECT_EQ(fake::refillable_discards(), 1U);
}

// Under `never` the kernel takes the advice and gives small pages, as the fake one always does. One built without huge
// pages refuses it.
TEST_ON(small_pages, HugePages, WhereTheKernelHasNoneTheHeapGrowsAllTheSame) {
  fake::fail(fake::Call::kMadvise);
  grow_heap(2 * kHugePageThreshold, kMiB);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
  EXPECT_EQ(spans::totals().free_resident_bytes, 0U);
}

TEST_ON(small_pages, HugePages, AGrowingBlockGetsThemOnlyIfItWasFilled) {
  for (const bool filled : {false, true}) {
    Span& span = *large::allocate(8 * kMiB, 16, Fill::kGrowing);
    if (filled) touch(span.range);
    ASSERT_TRUE(large::resize(span, 16 * kMiB));
    EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways, span.range), filled ? span.range.bytes : 0);
  }
}

}  // namespace
}  // namespace arena

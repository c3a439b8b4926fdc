// The policy is judged by the advice that it gives, and what each of the system's modes would make of that.
#include "spans/huge_pages.hpp"

#include <algorithm>

#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "large/large.hpp"
#include "spans/evidence.hpp"

namespace arena {
namespace {

using fake::HugeMode;

constexpr size_t kTried = kMiB - kPageUnit;  // a block whose span is 1 MiB

// Spans of 1 MiB for small blocks, which need no evidence.
std::vector<Span*> grow_dense(size_t bytes, spans::HugeFor huge_for = spans::HugeFor::kFilledSpans) {
  spans::limits.huge_for = huge_for;
  std::vector<Span*> taken(bytes / kMiB);
  for (Span*& span : taken) span = spans::take({.bytes = kMiB, .shard = 0, .block_bytes = 64}).span;
  return taken;
}

// Large blocks, each with `touched` bytes written.
std::vector<Span*> grow_by_blocks(size_t count, size_t touched, size_t size = kTried, Fill fill = Fill::kAnything) {
  spans::limits.huge_for = spans::HugeFor::kFilledSpans;
  std::vector<Span*> taken(count);
  for (Span*& span : taken) {
    span = large::allocate(0, size, 16, fill).span;
    touch({span->first_block(), touched});
  }
  return taken;
}

// Their pages go back, so that the next blocks get new ones.
void end_trials(const std::vector<Span*>& taken) {
  for (Span* span : taken) large::free(*span);
  release_spans();
}

TEST_ON(small_pages, HugePages, ASmallHeapGetsNoneEvenWhereTheModeIsAlways) {
  for (const Span* span : grow_dense(4 * kMiB, spans::HugeFor::kNoneAskedFor)) {
    EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways, span->range), 0U);
  }
}

TEST_ON(small_pages, HugePages, ALargeHeapOfSmallBlocksGetsThem) {
  grow_dense(32 * kMiB);
  EXPECT_GE(fake::huge_bytes(HugeMode::kMadvise), 24 * kMiB);
}

// In the mode `always` all of it is open to them, and in `madvise` none.
void expect_no_advice(Range range) {
  EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways, range.inner(kChunk)), range.inner(kChunk).bytes);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise, range), 0U);
}

TEST_ON(small_pages, HugePages, ALongBlockFollowsTheSystemsModeWhateverItsPagesServedBefore) {
  for (const size_t size : {8 * kMiB, 300 * kMiB}) expect_no_advice(grow_by_blocks(1, 0, size)[0]->range);
  for (const spans::HugeFor earlier : {spans::HugeFor::kFilledSpans, spans::HugeFor::kNothing}) {
    spans::limits.huge_for = earlier;
    spans::shrink(*spans::take({.bytes = 24 * kMiB, .shard = 0, .block_bytes = 64}).span, kGranule);
    release_spans();
    const size_t mapped = account.mapped;
    expect_no_advice(grow_by_blocks(1, 0, 8 * kMiB)[0]->range);
    EXPECT_EQ(account.mapped, mapped);
  }
}

TEST_ON(small_pages, HugePages, TheProgramsOwnAdviceEndsWithItsBlock) {
  for (const size_t next_size : {256 * kKiB, 4 * kMiB}) {
    const std::vector<Span*> advised = grow_by_blocks(1, 0, 20 * kMiB);
    const Range range = advised[0]->range;
    os::prefer(range, os::PageKind::kHuge);
    end_trials(advised);
    const std::vector<Span*> next = grow_by_blocks(16 * kMiB / next_size, 0, next_size);
    EXPECT_TRUE(std::ranges::any_of(next, [&](const Span* span) { return range.contains(span->range.start); }));
    for (const Span* span : next)
      EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise, span->range.inner(kChunk).empty()
                                                         ? span->range.outer(kChunk).overlap(range.inner(kChunk))
                                                         : span->range),
                0U);
  }
}

TEST_ON(small_pages, HugePages, EachPageCountsAsFetchedOnceWhetherOrNotItIsHuge) {
  spans::limits.huge_for = spans::HugeFor::kFilledSpans;
  for (size_t i = 0; i < 500; ++i) spans::take({.bytes = (1 + i % 7) * kGranule, .shard = 0, .block_bytes = 64});
  EXPECT_EQ(account.fetched, account.used + account.waiting);
  EXPECT_EQ(account.fetched_huge, fake::huge_bytes(HugeMode::kMadvise));
}

TEST_ON(small_pages, HugePages, EverySpanGetsThemOnRequest) {
  spans::limits.huge_for = spans::HugeFor::kEverything;
  for (const size_t size : {100 * kKiB, 8 * kMiB, 300 * kMiB}) {
    const Range range = large::allocate(0, size, 16, Fill::kZero).span->range;
    EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise, range), range.bytes) << size;
  }
}

TEST_ON(small_pages, HugePages, TheRestOfOneServesNoBlockThatMayStayUntouched) {
  for (int i = 0; i < 64; ++i) {
    grow_dense(kMiB);
    EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise, grow_by_blocks(1, 0, 200 * kKiB)[0]->range), 0U) << i;
  }
  EXPECT_GE(fake::huge_bytes(HugeMode::kMadvise), 32 * kMiB);
}

TEST_ON(small_pages, HugePages, LargeBlocksGetThemOnceSuchBlocksWereSeenFilledAndTheKernelIsNotAsked) {
  const std::vector<Span*> first = grow_by_blocks(32, kTried);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
  end_trials(first);
  for (int cycle = 0; cycle < 2; ++cycle) end_trials(grow_by_blocks(32, kTried));
  grow_by_blocks(32, 0);
  EXPECT_GE(fake::huge_bytes(HugeMode::kMadvise), 24 * kMiB);
  EXPECT_EQ(fake::calls(fake::Call::kMincore), 0U);
}

TEST_ON(small_pages, HugePages, WhatAnEarlierBlockLeftBehindIsNoEvidence) {
  constexpr size_t kSize = 8 * kMiB;
  give_span(take_and_touch(2 * kSize));
  for (int cycle = 0; cycle < 50; ++cycle) large::free(*grow_by_blocks(1, 0, kSize)[0]);
  release_spans();
  grow_by_blocks(20, 0, kSize);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
}

TEST_ON(small_pages, HugePages, TheFirstSlabsOfManyHeapsGetNone) {
  spans::limits.huge_for = spans::HugeFor::kFilledSpans;
  for (size_t heap = 0; heap < 4000; ++heap) {
    spans::take({.bytes = kGranule, .shard = 0, .block_bytes = 64, .is_tentative = true});
  }
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
}

TEST_ON(small_pages, HugePages, ALargeHeapThatIsBarelyTouchedOrHalfUsedGetsNone) {
  for (const size_t touched : {size_t{0}, 16 * kKiB, kTried / 2}) {
    const std::vector<Span*> taken = grow_by_blocks(32, touched);
    EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
    end_trials(taken);
  }
  grow_by_blocks(32, 0);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
}

TEST_ON(small_pages, HugePages, AFewFilledBlocksAmongManyBarelyTouchedOnesEarnNone) {
  std::vector<Span*> taken(32);
  for (size_t i = 0; i < taken.size(); ++i) taken[i] = grow_by_blocks(1, i % 4 == 0 ? kTried : 16 * kKiB)[0];
  end_trials(taken);
  grow_by_blocks(32, 0);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
}

TEST_ON(small_pages, HugePages, BlocksThatAreNotTouchedYetDoNotCountAgainstThem) {
  const std::vector<Span*> filled = grow_by_blocks(32, kTried);
  grow_by_blocks(32, 0);
  end_trials(filled);
  for (int cycle = 0; cycle < 2; ++cycle) end_trials(grow_by_blocks(32, kTried));
  grow_by_blocks(32, 0);
  EXPECT_GE(fake::huge_bytes(HugeMode::kMadvise), 24 * kMiB);
}

TEST_ON(small_pages, HugePages, AFilledBlockDoesNotSpeakForAnUntouchedNeighbourInItsChunk) {
  for (int i = 0; i < 64; ++i) {
    grow_by_blocks(1, 256 * kKiB - kPageUnit, 256 * kKiB - kPageUnit);
    take_span(kChunk - 256 * kKiB);
  }
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
}

TEST_ON(small_pages, HugePages, EvidenceServesNeitherOtherSizesNorCallocAndCanBeForgotten) {
  end_trials(grow_by_blocks(16, kTried));
  grow_by_blocks(64, 0, kTried / 2);
  grow_by_blocks(32, 0, kTried, Fill::kZero);
  evidence::forget();
  grow_by_blocks(32, 0);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
}

TEST_ON(small_pages, HugePages, AHeapThatHasBecomeSmallAgainGetsNone) {
  for (Span* span : grow_dense(32 * kMiB)) spans::give(*span);
  release_spans();
  for (const Span* span : grow_dense(2 * kMiB, spans::HugeFor::kNoneAskedFor))
    EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways, span->range), 0U);
}

TEST_ON(small_pages, HugePages, LittleEvidenceEarnsFew) {
  end_trials(grow_by_blocks(2, kTried));
  grow_by_blocks(256, 1);
  EXPECT_LE(fake::huge_bytes(HugeMode::kMadvise), kChunk);
}

TEST_ON(small_pages, HugePages, AProgramThatTurnsSparseAfterOneJobWastesAbout8MiB) {
  end_trials(grow_by_blocks(32, kTried));
  grow_by_blocks(256, 1);
  const size_t before = fake::huge_bytes(HugeMode::kMadvise);
  EXPECT_LE(before, 8 * kMiB + kChunk);
  grow_by_blocks(256, 1);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), before);
}

TEST_ON(small_pages, HugePages, WhileBlocksThatSpentEvidenceLiveNoOtherEarnsMore) {
  constexpr size_t kSize = 16 * kMiB;
  for (int job = 0; job < 8; ++job) {
    end_trials(grow_by_blocks(1, kSize, kSize));
    grow_by_blocks(1, 1, kSize);
  }
  EXPECT_LE(fake::huge_bytes(HugeMode::kMadvise), kSize + kChunk);
}

TEST_ON(small_pages, HugePages, WhatPassesTheReserveGoesBackInWholeChunksFirst) {
  take_span(kGranule);
  const Range range = give_span(take_and_touch(9 * kMiB));
  release_spans(Age::kAny, 4 * kMiB + kGranule);
  ASSERT_LT(fake::resident_bytes(range), range.bytes);
  for (uintptr_t chunk = align_down(range.start, kChunk); chunk < range.end(); chunk += kChunk) {
    const Range part = range.overlap({chunk, kChunk});
    const size_t resident = fake::resident_bytes(part);
    EXPECT_TRUE(resident == 0 || resident == part.bytes) << resident;
  }
}

TEST_ON(small_pages, HugePages, NoSpanGetsThemInAnyModeWhereTheyAreForbidden) {
  std::vector<Span*> taken = grow_dense(16 * kMiB, spans::HugeFor::kNothing);
  for (const size_t size : {8 * kMiB, 300 * kMiB}) taken.push_back(large::allocate(0, size, 16, Fill::kAnything).span);
  for (const Span* span : taken) EXPECT_EQ(fake::huge_bytes(HugeMode::kAlways, span->range), 0U);
}

TEST_ON(small_pages, HugePages, ARangeIsMarkedSmallBeforePartOfItIsReturned) {
  const std::vector<Span*> taken = grow_dense(16 * kMiB);
  ASSERT_GT(fake::huge_bytes(HugeMode::kMadvise), 4 * kMiB);
  for (size_t i = 0; i < taken.size(); i += 2) spans::give(*taken[i]);
  EXPECT_GT(release_spans(), 0U);
  EXPECT_EQ(fake::refillable_discards(), 0U);
}

TEST_ON(small_pages, HugePages, SoIsOneWithPagesReturnedFromInsideASpan) {
  const std::vector<Span*> taken = grow_dense(16 * kMiB);
  for (const Span* span : taken) EXPECT_TRUE(spans::return_pages({span->range.start + kGranule, kGranule}));
  EXPECT_EQ(fake::refillable_discards(), 0U);
}

TEST_ON(small_pages, HugePages, SoIsOneThatIsZeroedByReturningIt) {
  const Range range = grow_dense(16 * kMiB)[12]->range;
  ASSERT_NE(fake::huge_bytes(HugeMode::kMadvise, range), 0U);
  spans::zero_by_returning(range);
  EXPECT_GT(fake::discarded_bytes(), 0U);
  EXPECT_EQ(fake::refillable_discards(), 0U);
}

TEST_ON(small_pages, HugePages, TheFakeKernelNoticesAReturnThatKhugepagedWouldUndo) {
  const Range chunk = Range{os::map(2 * kChunk), 2 * kChunk}.inner(kChunk);
  os::discard(chunk);
  const size_t before = fake::refillable_discards();
  os::discard({chunk.start, kGranule});
  EXPECT_EQ(fake::refillable_discards(), before + 1);
}

// Under `never` the kernel takes the advice and gives small pages, as the fake one always does. One built without huge
// pages refuses it.
TEST_ON(small_pages, HugePages, WhereTheKernelHasNoneTheHeapGrowsAllTheSame) {
  fake::fail(fake::Call::kMadvise);
  grow_dense(9 * kMiB);
  EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise), 0U);
  EXPECT_LE(account.waiting, kChunk);
}

TEST_ON(small_pages, HugePages, AGrowingBlockGetsThemOnlyIfItWasFilled) {
  for (const bool filled : {false, true}) {
    Span& span = *grow_by_blocks(1, filled ? 8 * kMiB : 0, 8 * kMiB)[0];
    ASSERT_TRUE(large::resize(span, 16 * kMiB));
    EXPECT_EQ(fake::huge_bytes(HugeMode::kMadvise, span.range) >= 6 * kMiB, filled);
  }
}

}  // namespace
}  // namespace arena

// How much free memory stays, and for how long.
#include "returning/policy.hpp"

#include <malloc.h>

#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/tested.hpp"

namespace arena {
namespace {

constexpr size_t kMostUnearned = returning::Reserve::kSmall;
constexpr int kHandful = 7;

// Takes so many bytes and frees them. The result is how many bytes went to the kernel meanwhile.
size_t cycle(size_t bytes, size_t size = 2 * kMiB) {
  const size_t before = fake::discarded_bytes();
  free_all(allocate_many(size, bytes / size));
  return fake::discarded_bytes() - before;
}

void earn_a_reserve(size_t bytes) {
  for (int i = 0; i < kHandful; ++i) cycle(bytes);
}

void keep_calling_for(os::Milliseconds time) {
  for (os::Milliseconds passed = 0; passed < time; passed += 10) {
    fake::advance_clock(10);
    free_one(allocate_one(16));
  }
}

TEST_ON(every_design, Policy, ASingleBurstGoesBackAsItIsFreed) {
  for (const size_t size : {2 * kMiB, 30 * kKiB}) {
    EXPECT_GE(cycle(64 * kMiB, size), 48 * kMiB);
    EXPECT_LE(kept_bytes(), kMostUnearned);
  }
}

TEST_ON(every_design, Policy, AWorkerThatDoesAFewLargeJobsKeepsNothing) {
  for (int job = 0; job < 4; ++job) cycle(200 * kMiB);
  EXPECT_LE(kept_bytes(), kMiB);
}

TEST_ON(every_design, Policy, ASmallCycleKeepsItsPagesAtOnce) {
  for (int i = 0; i < 3; ++i) cycle(6 * kMiB);
  EXPECT_EQ(cycle(6 * kMiB), 0U);
}

TEST_ON(every_design, Policy, SoDoesOneBlockOfASizeThatGlibcKeeps) {
  for (int i = 0; i < 2; ++i) cycle(30 * kMiB, 30 * kMiB);
  EXPECT_EQ(cycle(30 * kMiB, 30 * kMiB), 0U);
  cycle(200 * kMiB);
  EXPECT_LE(kept_bytes(), kMostUnearned);
}

TEST_ON(tiered, Policy, AHugeBlockThatIsBarelyTouchedLeavesOthersTheirPages) {
  const auto both = [] { return cycle(30 * kMiB, 30 * kMiB) + cycle(40 * kMiB, 40 * kMiB); };
  for (int i = 0; i < 3; ++i) both();
  EXPECT_EQ(both(), 0U);
  EXPECT_GE(kept_bytes(), 30 * kMiB);
}

TEST_ON(tiered, Policy, TheTailOfAShrunkBlockIsNoSuchBlock) {
  tested_realloc(tested_malloc(30 * kMiB), 100 * kKiB);
  for (int i = 0; i < 3; ++i) cycle(50 * kMiB);
  EXPECT_LE(kept_bytes(), kMostUnearned);
}

TEST_ON(every_design, Policy, ALargeCycleKeepsItsPagesAfterAHandfulAndAsLongAsItGoesOn) {
  earn_a_reserve(64 * kMiB);
  for (int i = 0; i < 100; ++i) {
    fake::advance_clock(100);
    ASSERT_EQ(cycle(64 * kMiB), 0U) << i;
  }
}

TEST_ON(each_design_once, Policy, SoDoesACycleOfBlocksInSlabs) {
  constexpr size_t kSize = 30 * kKiB;
  for (int i = 0; i < kHandful; ++i) cycle(32 * kMiB, kSize);
  size_t later = 0;
  for (int i = 0; i < 50; ++i) fake::advance_clock(50), later += cycle(32 * kMiB, kSize);
  EXPECT_LE(later, 32 * kMiB);
}

TEST_ON(every_design, Policy, CyclesWithMuchOtherWorkBetweenThemKeepNothingEvenAfterATightLoop) {
  for (const bool after_a_loop : {false, true}) {
    if (after_a_loop) earn_a_reserve(128 * kMiB);
    for (int i = 0; i < 12; ++i) fake::advance_clock(600), cycle(128 * kMiB);
    EXPECT_LE(kept_bytes(), kMostUnearned) << after_a_loop;
  }
}

TEST_ON(every_design, Policy, HugePagesFollowTheSettingTheHeapsSizeAndTheSoftLimit) {
  using enum spans::HugeFor;
  const auto decided = [] { return returning::decide(), spans::HugeFor{spans::limits.huge_for}; };
  const bool has_any = os::page_size() == 4 * kKiB;
  EXPECT_EQ(decided(), has_any ? kNoneAskedFor : kNothing);
  allocate_many(2 * kMiB, 4);
  EXPECT_EQ(decided(), has_any ? kFilledSpans : kNothing);
  settings.huge_pages = HugePages::kOff;
  EXPECT_EQ(decided(), kNothing);
  settings.huge_pages = HugePages::kAlways;
  EXPECT_EQ(decided(), has_any ? kEverything : kNothing);
  settings.soft_limit = 8 * kMiB;
  EXPECT_EQ(decided(), kNothing);
}

TEST_ON(every_design, Policy, UnderAHelperItSoonKeepsThemAndFreeLeavesThemToIt) {
  pretend_helper();
  for (int i = 0; i < 3; ++i) cycle(64 * kMiB);
  EXPECT_EQ(cycle(64 * kMiB), 0U);
  returning::helper_state = returning::kAbsent;
  returning::settle(this_thread.seat.cache);
  EXPECT_LE(kept_bytes(), kMostUnearned);
}

TEST_ON(every_design, Policy, UnderAHelperAFifthOfThePeakWaitsUntilItEnds) {
  pretend_helper();
  cycle(200 * kMiB);
  EXPECT_TRUE(kept_bytes() >= 40 * kMiB && kept_bytes() <= 45 * kMiB + kMostUnearned) << kept_bytes();
  returning::helper_state = returning::kAbsent;
  returning::settle(this_thread.seat.cache);
  EXPECT_LE(kept_bytes(), kMostUnearned);
}

// Threads take turns at cycles of every kind of block. The result is the most that was kept after one.
size_t most_kept_by_threads() {
  std::array<Actor, 3> threads;
  size_t most = 0;
  for (int round = 0; round < 3; ++round) {
    for (Actor& thread : threads) {
      for (const size_t size : {1 * kKiB, 30 * kKiB, 200 * kKiB, 2 * kMiB}) {
        thread.run([&] { cycle(6 * kMiB, size); });
        most = std::max(most, kept_bytes());
      }
    }
  }
  crosscheck::of_everything();
  return most;
}

TEST_ON(every_design, Policy, TheReserveSettingCapsTheSumOfAllThatIsKept) {
  settings.reserve = 4 * kMiB;
  EXPECT_LE(most_kept_by_threads(), settings.reserve);
}

TEST_ON(each_design_once, Policy, ItDoesSoUnderAHelperToo) {
  settings.reserve = 4 * kMiB;
  pretend_helper();
  EXPECT_LE(most_kept_by_threads(), settings.reserve);
}

TEST_ON(each_design_once, Policy, TheSoftLimitCapsThatSumUnderAHelperToo) {
  settings.soft_limit = 8 * kMiB;
  pretend_helper();
  EXPECT_LE(most_kept_by_threads(), settings.soft_limit / 4 * 3);
}

TEST_ON(tiered, Policy, TheReserveSettingCapsAnEarnedReserveToo) {
  settings.reserve = 20 * kMiB;
  earn_a_reserve(64 * kMiB);
  EXPECT_TRUE(kept_bytes() > kMostUnearned && kept_bytes() <= settings.reserve) << kept_bytes();
}

TEST_ON(tiered, Policy, TheAllowanceObeysTheSettings) {
  const auto allowed = [] { return returning::decide(), returning::allowance.bytes + 0; };
  settings.reserve = 50;
  EXPECT_EQ(allowed(), 50U);
  settings.return_delay = 0;
  EXPECT_EQ(allowed(), 0U);
  settings.return_delay = os::kForever;
  EXPECT_EQ(allowed(), returning::kEverything);
}

TEST_ON(every_design, Policy, FreeMemoryMakesWayForLiveBlocksUnderTheSoftLimit) {
  earn_a_reserve(64 * kMiB);
  ASSERT_GE(kept_bytes(), 64 * kMiB);
  settings.soft_limit = 64 * kMiB;
  returning::settle(this_thread.seat.cache);
  for (int i = 0; i < 30; ++i) {
    allocate_one(2 * kMiB);
    ASSERT_LE(kept_bytes(), subtract_or_zero(48 * kMiB, account.used)) << i;
  }
  EXPECT_EQ(spans::limits.huge_for, spans::HugeFor::kNothing);
}

TEST_ON(every_design, Policy, WhatMalloptAsksToKeepStaysHoweverOld) {
  tested_mallopt(M_TRIM_THRESHOLD, -1);
  tested_mallopt(M_MMAP_MAX, 0);
  cycle(64 * kMiB);
  keep_calling_for(3 * settings.return_delay);
  EXPECT_EQ(fake::discarded_bytes(), 0U);
  EXPECT_GE(blocks::trim(), 64 * kMiB);
}

TEST_ON(every_design, Policy, UnderAHelperEverythingIsBackWithinTwiceTheDelayAndNotAtOnce) {
  pretend_helper();
  for (int i = 0; i < kHandful; ++i) cycle(32 * kMiB), cycle(2 * kMiB, 200 * kKiB), cycle(2 * kMiB, 500);
  tick_for(settings.return_delay / 2);
  EXPECT_GE(kept_bytes(), 16 * kMiB);
  tick_for(settings.return_delay / 2 * 3);
  crosscheck::of_nothing_left();
}

TEST_ON(every_design, Policy, WithoutOneAnEarnedReserveIsBackWithinTwiceTheDelayWhileACallComesNowAndThen) {
  earn_a_reserve(64 * kMiB);
  keep_calling_for(2 * settings.return_delay);
  EXPECT_LE(account.waiting, 4 * kMiB);
}

TEST_ON(every_design, Policy, EverythingGoesBackAfterAWholeDelayWithoutACall) {
  const Blocks kept = allocate_many(2 * kMiB, 2);
  free_one(kept[0]);
  ASSERT_GE(account.waiting, 2 * kMiB);
  come_by();
  fake::advance_clock(settings.return_delay);
  come_by();
  EXPECT_EQ(account.waiting, 0U);
}

TEST_ON(every_design, Policy, FreeMemoryThatDoesNotFitGoesBackAsTheHeapGrowsPastItsPeak) {
  pretend_helper();
  earn_a_reserve(64 * kMiB);
  const Blocks striped = allocate_many(2 * kMiB, 32);
  for (size_t i = 0; i < striped.size(); i += 2) free_one(striped[i]);
  allocate_many(8 * kMiB, 8);
  EXPECT_LE(account.used + account.waiting, account.peak_used / 16 * 17 + returning::Reserve::kSmall);
}

}  // namespace
}  // namespace arena

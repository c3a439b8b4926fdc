#include "returning/reserve.hpp"

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

using returning::Reserve;

// The heap falls by `bytes`, to nothing, and rises again in steps. The result is whether the reserve carried that.
bool swing(Reserve& reserve, size_t bytes, bool is_on_huge_pages = false) {
  size_t returned = 0;
  for (; bytes - returned > reserve.size(); returned += kMiB / 2) reserve.note_returned(kMiB / 2, Reserve::kSmall, 0);
  for (size_t fetched = 0; fetched < returned; fetched += kMiB / 2) {
    reserve.note_fetched(kMiB / 2, Reserve::kSmall, is_on_huge_pages);
  }
  return returned == 0;
}

// Of up to 100, with that period.
size_t swings_that_refault(size_t bytes, os::Milliseconds period, bool is_on_huge_pages = false) {
  Reserve reserve{5};
  size_t swings = 0;
  for (; swings < 100 && !swing(reserve, bytes, is_on_huge_pages); ++swings) fake::advance_clock(period);
  return swings;
}

TEST_ON(small_pages, Reserve, GrowsOnlyByPagesThatWereReturnedBefore) {
  Reserve reserve{5};
  reserve.note_fetched(100 * kMiB, Reserve::kSmall, false);
  EXPECT_EQ(reserve.size(), Reserve::kFloor);
}

TEST_ON(small_pages, Reserve, ASmallOneComesAtTheFirstRefaultHoweverSlowTheCycles) {
  EXPECT_EQ(swings_that_refault(8 * kMiB, 900), 1U);
}

TEST_ON(small_pages, Reserve, ALargeOneTakesFiveCyclesOfAnySize) {
  for (const size_t bytes : {20 * kMiB, 200 * kMiB, 10 * kGiB})
    EXPECT_EQ(swings_that_refault(bytes, bytes / (16 * kMiB)), 5U) << bytes;
}

// The manual gives these rates.
TEST_ON(small_pages, Reserve, ItTakesRefaultsOfOver340MBASecondOr2GBOnHugePages) {
  constexpr size_t kBytes = 100 * kMiB;
  EXPECT_EQ(swings_that_refault(kBytes, kBytes / 360'000), 5U);
  EXPECT_EQ(swings_that_refault(kBytes, kBytes / 320'000), 100U);
  EXPECT_EQ(swings_that_refault(kBytes, kBytes / 2'200'000, true), 5U);
  EXPECT_EQ(swings_that_refault(kBytes, kBytes / 1'900'000, true), 100U);
}

TEST_ON(small_pages, Reserve, AMuchLargerCycleHasToEarnItsOwn) {
  Reserve reserve{5};
  while (!swing(reserve, 20 * kMiB)) fake::advance_clock(2);
  for (int job = 0; job < 4; ++job) EXPECT_FALSE(swing(reserve, 200 * kMiB));
  EXPECT_LE(reserve.size(), 40 * kMiB);
}

TEST_ON(small_pages, Reserve, SmallCyclesGetTheirsSoonAfterALargeJob) {
  Reserve reserve{5};
  reserve.note_returned(kGiB, Reserve::kSmall, 0);
  EXPECT_EQ(reserve.size(), Reserve::kFloorAfterJob);
  swing(reserve, 4 * kMiB);
  EXPECT_TRUE(swing(reserve, 4 * kMiB));
}

TEST_ON(small_pages, Reserve, LastsWhileTheHeapRisesFastAndShrinksByWhatLayUnused) {
  Reserve reserve{5};
  while (!swing(reserve, 100 * kMiB)) fake::advance_clock(10);
  reserve.age(400 * kMiB, 1000);
  const size_t earned = reserve.size();
  EXPECT_GE(earned, 100 * kMiB);
  reserve.note_stale(30 * kMiB);
  EXPECT_EQ(reserve.size(), earned - 30 * kMiB);
  reserve.age(300 * kMiB, 1000);
  EXPECT_EQ(reserve.size(), Reserve::kSmall);
}

}  // namespace
}  // namespace arena

#include "returning/reserve.hpp"

#include <gtest/gtest.h>

namespace arena {
namespace {

using returning::Reserve;

size_t alone(const Reserve& reserve) { return reserve.size(); }
size_t helped(const Reserve& reserve) { return reserve.size_with_helper(0); }

void waste(Reserve& reserve, size_t bytes, size_t peak = kGiB) {
  reserve.note_returned(bytes, Reserve::kFloor);
  reserve.note_needed(bytes, peak);
}

TEST(Reserve, GrowsOnlyByWhatWasReturnedAndThenNeededAndAQuarter) {
  Reserve reserve;
  reserve.note_needed(5 * kMiB, kGiB);
  EXPECT_EQ(alone(reserve), Reserve::kFloor);
  reserve.note_returned(4 * kMiB, Reserve::kFloor);
  EXPECT_EQ(alone(reserve), Reserve::kFloor);
  reserve.note_needed(50 * kMiB, kGiB);
  EXPECT_EQ(alone(reserve), Reserve::kFloor + 5 * kMiB);
}

TEST(Reserve, StopsAQuarterAboveTheHeapsPeak) {
  Reserve reserve;
  waste(reserve, 500 * kMiB, 100 * kMiB);
  EXPECT_EQ(helped(reserve), Reserve::kFloor + 125 * kMiB);
}

TEST(Reserve, ALargeOneIsBoughtOnlyAfterTheRentWasPaidOrUnderAHelper) {
  Reserve reserve;
  for (size_t paid = 0; paid < Reserve::kRent; paid += 64 * kMiB) {
    EXPECT_LE(alone(reserve), Reserve::kFloor + Reserve::kRentFree);
    waste(reserve, 64 * kMiB);
    EXPECT_GE(helped(reserve), 64 * kMiB);
  }
  EXPECT_GE(alone(reserve), 64 * kMiB);
}

TEST(Reserve, AFewJobsDoNotBuyItHoweverLargeTheyAre) {
  Reserve reserve;
  for (size_t job = 1; job < Reserve::kLeastCycles; ++job) waste(reserve, 10 * kGiB, 10 * kGiB);
  EXPECT_LE(alone(reserve), Reserve::kFloor + Reserve::kRentFree);
}

TEST(Reserve, RentThatWasPaidBeforeAPauseDoesNotCount) {
  Reserve reserve;
  for (int job = 0; job < 100; ++job) {
    waste(reserve, 64 * kMiB);
    ASSERT_LE(alone(reserve), Reserve::kFloor + Reserve::kRentFree);
    reserve.age(64 * kMiB), reserve.age(64 * kMiB);
  }
}

TEST(Reserve, GivesUpOnACycleThatItCannotCarryForFree) {
  Reserve reserve;
  waste(reserve, 4 * kMiB);
  reserve.note_returned(100 * kMiB, alone(reserve));
  EXPECT_EQ(alone(reserve), Reserve::kFloorAfterJob);
}

TEST(Reserve, ShrinksByWhatLayUnused) {
  Reserve reserve;
  waste(reserve, 4 * kMiB);
  EXPECT_FALSE(reserve.age(0));
  EXPECT_TRUE(reserve.age(2 * kMiB));
  EXPECT_EQ(alone(reserve), Reserve::kFloor + 2560 * kKiB);
  reserve.age(0);
  EXPECT_EQ(alone(reserve), Reserve::kFloor);
}

TEST(Reserve, ForgetsWhatWasReturnedLongAgo) {
  Reserve reserve;
  reserve.note_returned(40 * kMiB, Reserve::kFloor);
  reserve.age(0);
  reserve.note_needed(40 * kMiB, kGiB);
  EXPECT_EQ(helped(reserve), helped(Reserve{}));
}

}  // namespace
}  // namespace arena

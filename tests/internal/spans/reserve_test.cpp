#include "spans/reserve.hpp"

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

using SmallReserve = Reserve<100, 1000>;

SmallReserve reserve_after_wasting(size_t bytes) {
  SmallReserve reserve;
  reserve.note_returned(bytes);
  reserve.note_needed(bytes);
  return reserve;
}

TEST(Reserve, GrowsOnlyByTwiceWhatWasReturnedAndThenNeeded) {
  SmallReserve reserve;
  reserve.note_needed(500);
  EXPECT_EQ(reserve.limit(), 100U);
  reserve.note_returned(300);
  EXPECT_EQ(reserve.limit(), 100U);
  reserve.note_needed(500);
  EXPECT_EQ(reserve.limit(), 700U);
  EXPECT_EQ(reserve.proven(), 600U);
}

TEST(Reserve, StopsAtItsCap) { EXPECT_EQ(reserve_after_wasting(1500).limit(), 1000U); }

TEST(Reserve, GivesUpOnACycleThatItCouldNeverCarry) {
  SmallReserve reserve = reserve_after_wasting(500);
  reserve.note_returned(10'000);
  EXPECT_EQ(reserve.limit(), 100U);
}

TEST(Reserve, ShrinksByWhatLayUnused) {
  SmallReserve reserve = reserve_after_wasting(250);
  reserve.age(200);
  EXPECT_EQ(reserve.limit(), 400U);
  reserve.age(10'000);
  EXPECT_EQ(reserve.limit(), 100U);
}

TEST(Reserve, ForgetsWhatWasReturnedLongAgo) {
  SmallReserve reserve;
  reserve.note_returned(500);
  for (int i = 0; i < 20; ++i) reserve.age(0);
  reserve.note_needed(500);
  EXPECT_EQ(reserve.limit(), 100U);
}

TEST_ON(small_pages, Reserve, ObeysTheSettings) {
  const SmallReserve reserve = reserve_after_wasting(500);
  settings.reserve = 50;
  EXPECT_EQ(reserve.limit(), 50U);
  settings.return_delay = 0;
  EXPECT_EQ(reserve.limit(), 0U);
  settings.return_delay = os::kForever;
  EXPECT_EQ(reserve.limit(), SIZE_MAX);
}

}  // namespace
}  // namespace arena

#include "designs/upkeep.hpp"

#include "internal/designs/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"
#include "spans/spans.hpp"

namespace arena {
namespace {

TEST_ON(every_design, Upkeep, WhatSleepersFreedForEachOtherIsBackWithinTwiceTheDelay) {
  std::array<Actor, 2> sleepers;
  Blocks batch;
  sleepers[0].run([&] { batch = allocate_many(500, 400); });
  sleepers[1].run([&] { free_all(allocate_many(100, 1000)), free_all(batch); });
  tick_for(2 * settings.return_delay);
  EXPECT_EQ(span_bytes_in_use() + spans::totals().free_resident_bytes, 0U);
  EXPECT_FALSE(upkeep::tick());
}

TEST_ON(every_design, Upkeep, WithoutAHelperTheTicksThatAreDueAreMadeUp) {
  Actor sleeper;
  upkeep::tick_if_due();
  sleeper.run([] { free_all(allocate_many(500, 400)); });
  upkeep::tick_if_due();
  EXPECT_NE(span_bytes_in_use(), 0U);
  for (int i = 0; i < 3; ++i) {
    fake::advance_clock(settings.return_delay);
    upkeep::tick_if_due();
  }
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(tiered, Visits, OneFenceServesAllTheSleepers) {
  std::array<Actor, 8> sleepers;
  for (Actor& sleeper : sleepers) sleeper.run([] { free_all(allocate_many(500, 400)); });
  const size_t before = fake::calls(fake::Call::kMembarrier);
  upkeep::trim();
  EXPECT_EQ(span_bytes_in_use(), 0U);
  EXPECT_EQ(fake::calls(fake::Call::kMembarrier), before + 1);
}

TEST_ON(tiered, Visits, AnOwnerThatIsInsideIsLeftAloneAndTrimsAtItsNextCall) {
  Actor owner;
  owner.run([] { free_all(allocate_many(500, 400)), this_thread.heap->enter(); });
  const size_t held = span_bytes_in_use();
  upkeep::trim();
  EXPECT_EQ(span_bytes_in_use(), held);
  owner.run([] { this_thread.heap->leave(), allocate_many(16, 1); });
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(tiered, Visits, WithoutTheFenceNoHeapIsEnteredAndItsOwnerTrims) {
  fake::fail(fake::Call::kMembarrier);
  Actor owner;
  owner.run([] { free_all(allocate_many(500, 400)); });
  const size_t held = span_bytes_in_use();
  upkeep::trim();
  EXPECT_EQ(span_bytes_in_use(), held);
  owner.run([] { allocate_many(16, 1); });
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(tiered, Visits, ASenderPutsBackWhatPilesUpForASleeper) {
  Actor sleeper;
  Blocks batch;
  sleeper.run([&] { batch = allocate_many(4 * kKiB, 16'384); });
  free_all(batch);
  EXPECT_LE(span_bytes_in_use(), 12 * kMiB);
}

}  // namespace
}  // namespace arena

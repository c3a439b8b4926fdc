#include "returning/rounds.hpp"

#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/audit.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(every_design, Rounds, WhatSleepersFreedForEachOtherIsBackWithinTwiceTheDelay) {
  pretend_helper();
  std::array<Actor, 2> sleepers;
  Blocks batch;
  sleepers[0].run([&] { batch = allocate_many(500, 400); });
  sleepers[1].run([&] { free_all(allocate_many(100, 1000)), free_all(batch); });
  tick_for(2 * settings.return_delay);
  audit::of_nothing_left();
  EXPECT_FALSE(returning::holds_anything());
}

TEST_ON(every_design, Rounds, WithoutAHelperTheTicksThatAreDueAreMadeUp) {
  Actor sleeper;
  come_by();
  sleeper.run([] { free_all(allocate_many(500, 400)); });
  come_by();
  EXPECT_NE(span_bytes_in_use(), 0U);
  for (int i = 0; i < 3; ++i) {
    fake::advance_clock(settings.return_delay);
    come_by();
  }
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(tiered, Rounds, OneFenceServesAllTheSleepers) {
  os::prepare_fences();
  pretend_helper();
  std::array<Actor, 8> sleepers;
  for (const bool is_trim : {false, true}) {
    for (Actor& sleeper : sleepers) sleeper.run([] { free_all(allocate_many(500, 200)); });
    const size_t before = fake::calls(fake::Call::kMembarrier);
    is_trim ? static_cast<void>(blocks::trim()) : tick_for(2 * settings.return_delay);
    EXPECT_EQ(span_bytes_in_use(), 0U);
    EXPECT_EQ(fake::calls(fake::Call::kMembarrier), before + 1) << is_trim;
  }
}

TEST_ON(tiered, Rounds, AnOwnerThatIsInsideIsLeftAloneAndTrimsAtItsNextCall) {
  Actor owner;
  owner.run([] { free_all(allocate_many(500, 400)), this_thread.seat.heap->enter(); });
  const size_t held = span_bytes_in_use();
  blocks::trim();
  EXPECT_EQ(span_bytes_in_use(), held);
  owner.run([] { this_thread.seat.heap->leave(), allocate_one(16); });
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(tiered, Rounds, WithoutTheFenceNoHeapIsEnteredAndItsOwnerTrims) {
  fake::fail(fake::Call::kMembarrier);
  Actor owner;
  owner.run([] { free_all(allocate_many(500, 400)); });
  const size_t held = span_bytes_in_use();
  blocks::trim();
  EXPECT_EQ(span_bytes_in_use(), held);
  owner.run([] { allocate_one(16); });
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(tiered, Rounds, ASenderPutsBackWhatPilesUpForASleeper) {
  Actor sleeper;
  Blocks batch;
  sleeper.run([&] { batch = allocate_many(4 * kKiB, 16'384); });
  free_all(batch);
  EXPECT_LE(span_bytes_in_use(), 12 * kMiB);
}

TEST_ON(tiered, Rounds, ASleepersPartlyUsedSlabsServeAThreadThatGrows) {
  pretend_helper();
  Actor sleeper;
  sleeper.run([] {
    const Blocks all = allocate_many(1000, 16'000);
    for (size_t i = 0; i < all.size(); ++i) {
      if (i % 4 != 0) free_one(all[i]);
    }
  });
  const size_t before = span_bytes_in_use();
  allocate_many(1000, 12'000);
  EXPECT_LE(span_bytes_in_use(), before + 4 * kMiB);
}

TEST_ON(tiered, Rounds, AParcelThatComesAfterItsThreadHasEndedIsSentOn) {
  Actor sender;
  Blocks batch;
  {
    Actor ending;
    ending.run([&] { batch = allocate_many(500, 20); });
    sender.run([&] { free_all(allocate_many(100, 1000)), free_all(batch); });
  }
  blocks::trim();
  audit::of_nothing_left();
}

}  // namespace
}  // namespace arena

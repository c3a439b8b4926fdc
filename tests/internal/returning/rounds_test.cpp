#include "returning/rounds.hpp"

#include <set>

#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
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
  crosscheck::of_nothing_left();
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

TEST_ON(tiered, Rounds, AnOwnerThatIsInsideIsLeftAloneAndFlushesAtItsNextCall) {
  Actor owner;
  owner.run([] { free_all(allocate_many(500, 400)), this_thread.seat.cache->enter(); });
  const size_t held = account.in_caches;
  blocks::trim();
  EXPECT_TRUE(held != 0 && account.in_caches == held);
  owner.run([] { this_thread.seat.cache->leave(), allocate_one(16); });
  EXPECT_EQ(account.in_caches, 0U);
  blocks::trim();
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(tiered, Rounds, WithoutTheFenceNoCacheIsEnteredAndItsOwnerFlushes) {
  fake::fail(fake::Call::kMembarrier);
  Actor owner;
  owner.run([] { free_all(allocate_many(500, 400)); });
  const size_t held = account.in_caches;
  blocks::trim();
  EXPECT_TRUE(held != 0 && account.in_caches == held);
  owner.run([] { allocate_one(16); });
  EXPECT_EQ(account.in_caches, 0U);
  blocks::trim();
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(tiered, Rounds, ASleepersSlabsGoBackAsAnotherThreadEmptiesThem) {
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

TEST_ON(every_design, Rounds, ASharedBinThatOpensOnASweptSlabIsClosedAgain) {
  allocate_one(kLargestInSlab);  // so that the next thread is not the first, which gets a cache at once
  uintptr_t kept = 0;
  in_a_thread([&] { kept = allocate_one(64); });
  blocks::trim();
  const Slab& slab = Slab::around(kept);
  in_a_thread([&] { free_one(allocate_one(64)), free_one(kept); });
  blocks::trim();
  EXPECT_EQ(slab.heap, nullptr);
}

TEST_ON(every_design, Rounds, ATrimFindsTheSlabsWhoseCountdownsWereLost) {
  for (const uintptr_t block : allocate_many(500, 2000)) put_block_unheard(block);
  blocks::trim();
  crosscheck::of_nothing_left();
}

TEST_ON(every_design, Rounds, UnderAHelperSlabsWhoseCountdownsWereLostAreBackWithinTwiceTheDelay) {
  pretend_helper();
  Actor sleeper;
  Blocks all;
  sleeper.run([&] { all = allocate_many(500, 4000); });
  tick_for(2 * settings.return_delay);
  for (size_t i = 0; i < all.size(); ++i) i < all.size() / 2 ? put_block_unheard(all[i]) : free_one(all[i]);
  tick_for(2 * settings.return_delay);
  crosscheck::of_nothing_left();
}

TEST_ON(every_design, Rounds, PagesOfFlagsGoBackWithTheirSlabs) {
  pretend_helper();
  const Blocks all = allocate_many(64, 200'000);
  std::set<uintptr_t> pages;
  for (size_t i = 0; i < all.size(); i += kGroup) {
    pages.insert(align_down(address_of(Slab::around(all[i]).flags), os::page_size()));
  }
  const auto resident_bytes = [&] {
    size_t bytes = 0;
    for (const uintptr_t page : pages) bytes += fake::resident_bytes({page, os::page_size()});
    return bytes;
  };
  ASSERT_GE(resident_bytes(), all.size());
  free_all(all);
  tick_for(2 * settings.return_delay);
  EXPECT_LE(resident_bytes(), all.size() / 2);
  blocks::trim();
  EXPECT_EQ(resident_bytes(), 0U);
}

TEST_ON(tiered, Rounds, ADebugBuildStopsAtCountsThatDisagree) {
  Slab& full = Slab::around(allocate_many(64, 1000)[0]);
  EXPECT_DEATH((full.loose_pages += 1, blocks::trim()), "a fault in arena itself");
  EXPECT_DEATH((full.heap = nullptr, blocks::trim()), "a fault in arena itself");
}

}  // namespace
}  // namespace arena

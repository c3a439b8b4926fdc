// What a thread gets to keep in its bins and stacks, and when it gives that back.
#include "caches/thread_cache.hpp"

#include "internal/front/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

// So many threads with caches that none gets a bin for nothing.
struct Crowd : std::array<Actor, 32> {
  Crowd() {
    for (Actor& thread : *this) thread.run(grow_up);
  }
};

bool has_bin_for(size_t size) { return this_thread.seat.cache->bins[class_of(size)].has_slab(); }

void use_often(size_t size) {
  for (int i = 0; i < 300; ++i) free_all(allocate_many(size, 64));
}

// Each thread in turn fills and frees blocks of sizes from all over the classes, over and over.
void keep_busy(Crowd& crowd) {
  for (Actor& thread : crowd) {
    thread.run([] {
      for (size_t size = 16; size <= kLargestInSlab; size += size / 2) {
        for (int round = 0; round < 20; ++round) {
          const Blocks all = allocate_many(size, 8);
          for (const uintptr_t block : all) touch({block, round % 10 == 9 ? size : 1});
          free_all(all);
        }
      }
    });
  }
}

// A bin's first slab is charged for when it has come, so the limit may be passed by a little.
void expect_caches_within_their_limit() { EXPECT_LE(account.in_caches, account.in_caches.limit / 4 * 5); }

TEST_ON(tiered, ThreadCache, InACrowdAClassThatIsLittleUsedGetsNoBinAndOneThatIsMuchUsedDoes) {
  pretend_helper();
  Crowd crowd;
  crowd[0].run([] {
    for (const size_t size : {208, 5000}) {
      free_all(allocate_many(size, 3));
      EXPECT_FALSE(has_bin_for(size)) << size;
      use_often(size);
      EXPECT_TRUE(has_bin_for(size)) << size;
    }
  });
}

TEST_ON(tiered, ThreadCache, RareCallsNeverAddUpToABin) {
  pretend_helper();
  Crowd crowd;
  for (int tick = 0; tick < 100; ++tick, tick_for(returning::tick_length())) {
    crowd[0].run([] {
      free_all(allocate_many(208, 2));
      EXPECT_FALSE(has_bin_for(208));
    });
  }
}

TEST_ON(tiered, ThreadCache, AThreadWhoseRateFallsGivesThatBinBackAndKeepsTheBusyOne) {
  pretend_helper();
  Crowd crowd;
  crowd[0].run([] { use_often(208), use_often(400); });
  for (int tick = 0; tick < 4; ++tick) {
    tick_for(returning::tick_length());
    crowd[0].run([] {
      free_one(allocate_one(208));
      EXPECT_TRUE(has_bin_for(400));
      use_often(400);
    });
  }
  crowd[0].run([] { EXPECT_FALSE(has_bin_for(208)); });
}

TEST_ON(tiered, ThreadCache, WhatAllThreadsKeepStaysWithinOneLimitAndTheMemoryRule) {
  pretend_helper();
  Crowd crowd;
  keep_busy(crowd);
  crosscheck::of_everything();
  expect_caches_within_their_limit();
  EXPECT_GE(account.in_caches, account.in_caches.limit / 4);
  EXPECT_LE(crosscheck::resident_bytes_in(SpanKind::kSlab), 16 * kMiB);
}

TEST_ON(tiered, ThreadCache, ALowerReserveTakesBackWhatThreadsKeep) {
  pretend_helper();
  Crowd crowd;
  keep_busy(crowd);
  settings.reserve = kMiB;
  returning::decide();
  ASSERT_GT(account.in_caches, settings.reserve + kLeastForCaches);
  keep_busy(crowd);
  expect_caches_within_their_limit();
  EXPECT_LE(account.in_caches.limit, settings.reserve + kLeastForCaches);
}

TEST_ON(tiered, ThreadCache, AThreadThatEndsKeepsNothing) {
  in_a_thread([] {
    use_often(208), use_often(5000);
    EXPECT_NE(account.in_caches, 0U);
  });
  EXPECT_EQ(account.in_caches, 0U);
  ThreadCaches::for_each([](const ThreadCache& cache) { EXPECT_EQ(cache.home->current_slabs(), 0U); });
}

TEST_ON(tiered, ThreadCache, AStackGivesTheLastFreedBlockFirstAndHoldsOnlyItsWidth) {
  const Blocks taken = take_blocks(new_heap(HeapKind::kOwn), 5000, 3);
  ThreadCache& cache = *ThreadCaches::attach([](ThreadCache&, size_t) { return true; });
  const auto stack = [&](uintptr_t block) {
    return cache.try_stack(Slab::around(block), Slab::around(block).live_flag(block), block);
  };
  EXPECT_FALSE(stack(taken[0]));
  cache.give_stack(class_of(5000), 2);
  EXPECT_TRUE(stack(taken[0]) && stack(taken[1]));
  EXPECT_FALSE(stack(taken[2]));
  for (const uintptr_t block : {taken[1], taken[0]}) {
    EXPECT_EQ(state_of(block), State::kCached);
    EXPECT_EQ(cache.take_stacked(class_of(5000)), block);
    EXPECT_EQ(state_of(block), State::kLive);
  }
}

}  // namespace
}  // namespace arena

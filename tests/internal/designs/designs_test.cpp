// Who owns which slab, in each design.
#include <set>

#include "designs/locked_heap.hpp"
#include "designs/private_heap.hpp"
#include "internal/designs/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

size_t count_thread_heaps() {
  size_t count = 0;
  for_each_thread_heap([&](ThreadHeap&) { ++count; });
  return count;
}

TEST_ON(every_design, Designs, ThreadsInTurnReuseOneHeap) {
  for (int i = 0; i < 20; ++i) in_a_thread([] { free_all(allocate_many(100, 1000)); });
  EXPECT_LE(count_thread_heaps(), 1U);
  EXPECT_LE(span_bytes_in_use(), kMiB);
}

TEST_ON(every_design, Designs, BlocksThatAnotherThreadFreesAreUsedAgain) {
  Actor consumer;
  for (int i = 0; i < 40; ++i) {
    const Blocks batch = allocate_many(1000, 1000);
    consumer.run([&] { free_all(batch); });
  }
  EXPECT_LE(span_bytes_in_use(), 8 * kMiB);
}

TEST_ON(every_design, Designs, BlocksOutliveTheirThread) {
  Blocks left;
  in_a_thread([&] { left = allocate_many(200, 3000); });
  free_all(left);
  upkeep::trim();
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_design, Designs, BlocksInAnotherWindowOfThePageMapAreFreedToo) {
  const Blocks near = allocate_many(64, 3000);
  os::map(2 * page_map::kWindowBytes);
  const Blocks far = allocate_many(1024, 8000);
  ASSERT_NE(page_map::leaf_of(near[0]), page_map::leaf_of(far.back()));
  for (size_t i = 0; i < far.size(); ++i) free_all(i < near.size() ? Blocks{near[i], far[i]} : Blocks{far[i]});
  upkeep::trim();
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_design, Designs, MemoryThatASleeperFreedServesARequestThatWouldFail) {
  Actor sleeper;
  settings.return_delay = os::kForever;
  sleeper.run([] { free_all(allocate_many(8 * kKiB, 4096)); });
  fake::limit_address_space(fake::mapped_bytes());
  EXPECT_NE(blocks::allocate(24 * kMiB, kBlockAlignment, Fill::kAnything), 0U);
}

TEST_ON(tiered, Tiered, AThreadThatAllocatesLittleHasNoHeapOfItsOwn) {
  allocate_many(16, 1);
  in_a_thread([] {
    EXPECT_EQ(owner_of(allocate_many(16, 3).back()), &global_heap);
    const uintptr_t later = allocate_many(16, 10'000).back();
    EXPECT_EQ(owner_of(later), this_thread.heap);
  });
}

TEST_ON(tiered, Tiered, AnEndedThreadsSlabsGoToWhoeverFreesIntoThemOrRunsDry) {
  allocate_many(16, 1);
  Blocks left;
  in_a_thread([&] {
    free_all(allocate_many(16, 10'000));
    left = {allocate_many(208, 1)[0], allocate_many(304, 2)[0]};
  });
  EXPECT_TRUE(owner_of(left[0]) == &global_heap && owner_of(left[1]) == &global_heap);
  allocate_many(208, 1);
  EXPECT_EQ(owner_of(left[0]), this_thread.heap);
  free_all({left[1]});
  EXPECT_EQ(owner_of(left[1]), this_thread.heap);
}

TEST_ON(tiered, Tiered, AThreadReusesAnothersBlockOnlyIfItFillsACacheLine) {
  for (const size_t size : {16, 48, 64, 200, 1024}) {
    const uintptr_t given = allocate_many(size, 1)[0];
    in_a_thread([&] {
      free_all(allocate_many(size, 1000));
      allocate_many(size, 200);
      free_all({given});
      EXPECT_EQ(allocate_many(size, 1)[0] == given, size >= kCacheLine) << size;
    });
  }
}

TEST_ON(per_thread, PerThread, ABlockNeverServesTheThreadThatFreedItForAnother) {
  const uintptr_t given = allocate_many(256, 1)[0];
  in_a_thread([&] {
    allocate_many(256, 1);
    free_all({given});
    EXPECT_NE(allocate_many(256, 1)[0], given);
  });
}

TEST_ON(tiered, Tiered, BlocksKeptForReuseGoHomeWhenTheirKeeperSleeps) {
  const Blocks given = allocate_many(256, 3000);
  Actor keeper;
  keeper.run([&] {
    free_all(allocate_many(256, 1000));
    const Blocks own = allocate_many(256, 200);
    free_all(given);
    free_all(own);
  });
  upkeep::trim();
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(tiered, Tiered, StopsAtMisuseOfAnothersBlockWhetherItWouldBeKeptOrSent) {
  const Blocks given = allocate_many(256, 3000);
  in_a_thread([&] {
    free_all(allocate_many(256, 1000));
    allocate_many(256, 200);
    EXPECT_DEATH(free_all({given[0] + 16}), "not ours");
    const size_t room = shape_of(class_of(256)).cached;
    for (size_t i = 0; i < room + 2; ++i) {
      free_all({given[i]});
      if (i == 0 || i + 1 >= room) EXPECT_DEATH(free_all({given[i]}), "double free") << i;
    }
  });
}

TEST_ON(per_thread, PerThread, AnEndedThreadsHeapGoesWholeToTheNext) {
  uintptr_t left = 0;
  in_a_thread([&] { left = allocate_many(64, 1)[0]; });
  in_a_thread([&] { EXPECT_EQ(owner_of(allocate_many(1000, 1)[0]), owner_of(left)); });
}

TEST_ON(arenas, Arenas, ABusyArenaMakesAnotherUpToTheCap) {
  settings.max_arenas = 3;
  std::set<Heap*> used;
  for (size_t i = 0; i < settings.max_arenas; ++i) {
    in_a_thread([&] {
      auto* arena = static_cast<LockedHeap*>(owner_of(allocate_many(4 * kKiB, 1)[0]));
      arena->lock.mutex().lock();
      used.insert(arena);
    });
  }
  EXPECT_EQ(used.size(), settings.max_arenas);

  const std::jthread waiter([] { EXPECT_EQ(owner_of(allocate_many(4 * kKiB, 1)[0]), &global_heap); });
  EXPECT_TRUE(support::eventually([] { return os::count_of(os::Event::kFutexWait) != 0; }));
  global_heap.lock.mutex().unlock();
}

TEST_ON(every_design, PrivateHeap, MemoryThatASleeperFreedServesARequestThatWouldFail) {
  Actor sleeper;
  settings.return_delay = os::kForever;
  PrivateHeap& heap = *PrivateHeap::create(0);
  sleeper.run([] { free_all(allocate_many(8 * kKiB, 4096)); });
  fake::limit_address_space(fake::mapped_bytes());
  EXPECT_NE(heap.allocate(24 * kMiB, kBlockAlignment, Fill::kAnything), 0U);
}

TEST_ON(every_design, PrivateHeap, ResetFreesEverythingThoughFreedBlocksAreOnTheirWay) {
  PrivateHeap& heap = *PrivateHeap::create(0);
  for (int round = 0; round < 2; ++round) {
    Blocks given;
    for (size_t size = 1; size < kMiB; size += 1 + size / 4) {
      heap.allocate(size, kBlockAlignment, Fill::kAnything);
      given.push_back(heap.allocate(size, kBlockAlignment, Fill::kAnything));
    }
    in_a_thread([&] { free_all(given); });
    heap.reset();
    EXPECT_EQ(span_bytes_in_use(), 0U);
  }
}

}  // namespace
}  // namespace arena

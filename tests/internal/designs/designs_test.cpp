// Who owns which slab, in each design.
#include <set>

#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/audit.hpp"
#include "internal/support/isolated.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

TEST_ON(every_design, Designs, ThreadsInTurnReuseOneHeap) {
  for (int i = 0; i < 20; ++i) in_a_thread([] { free_all(allocate_many(100, 1000)); });
  EXPECT_LE(ThreadHeaps::made, 1U);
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
  blocks::trim();
  audit::of_nothing_left();
}

TEST_ON(every_design, Designs, BlocksInAnotherWindowOfThePageMapAreFreedToo) {
  const Blocks near = allocate_many(64, 3000);
  os::map(2 * page_map::kWindowBytes);
  const Blocks far = allocate_many(1024, 8000);
  ASSERT_NE(page_map::window_of(near[0]), page_map::window_of(far.back()));
  for (size_t i = 0; i < far.size(); ++i) free_all(i < near.size() ? Blocks{near[i], far[i]} : Blocks{far[i]});
  blocks::trim();
  audit::of_nothing_left();
}

TEST_ON(every_design, Designs, MemoryThatASleeperFreedServesARequestThatWouldFail) {
  Actor sleeper;
  settings.return_delay = os::kForever;
  sleeper.run([] { free_all(allocate_many(8 * kKiB, 4096)); });
  fake::limit_address_space(fake::mapped_bytes());
  EXPECT_NE(blocks::allocate(24 * kMiB, kBlockAlignment, Fill::kAnything), 0U);
}

TEST_ON(tiered, Tiered, AThreadReusesAnothersBlocksOnlyAfterItHasFreed64OfTheirSize) {
  constexpr size_t kSize = 48;
  const Blocks foreign = allocate_many(kSize, 66 * kWordBits);
  in_a_thread([&] {
    allocate_many(kSize, 1000);
    for (size_t count = 1; count <= 65; ++count) {
      const uintptr_t block = foreign[count * kWordBits];  // each of another run
      free_all({block});
      EXPECT_EQ(allocate_many(kSize, 1)[0] == block, count > 64) << count;
    }
  });
}

TEST_ON(tiered, Tiered, AThreadThatAllocatesLittleHasNoHeapOfItsOwn) {
  allocate_many(16, 1);
  in_a_thread([] {
    EXPECT_TRUE(is_in_shared_heap(allocate_many(16, 3).back()));
    const uintptr_t later = allocate_many(16, 10'000).back();
    EXPECT_EQ(owner_of(later), this_thread.seat.heap);
  });
}

TEST_ON(tiered, Tiered, AnEndedThreadsSlabsGoToWhoeverFreesIntoThemOrRunsDry) {
  allocate_many(16, 1);
  Blocks left;
  in_a_thread([&] {
    free_all(allocate_many(16, 10'000));
    left = {allocate_many(208, 1)[0], allocate_many(304, 2)[0]};
  });
  EXPECT_TRUE(is_in_shared_heap(left[0]) && is_in_shared_heap(left[1]));
  allocate_many(208, 1);
  EXPECT_EQ(owner_of(left[0]), this_thread.seat.heap);
  free_all({left[1]});
  EXPECT_EQ(owner_of(left[1]), this_thread.seat.heap);
}

TEST_ON(tiered, Tiered, AThreadDoesNotReuseASingleBlockOfAnother) {
  for (const size_t size : {16, 48, 64, 200, 1024}) {
    const uintptr_t given = allocate_one(size);
    in_a_thread([&] {
      free_all(allocate_many(size, 1000));
      allocate_many(size, 200);
      free_one(given);
      EXPECT_EQ(std::ranges::count(allocate_many(size, 200), given), 0) << size;
    });
  }
}

TEST_ON(tiered, Tiered, BlocksOfThreadsWithoutAHeapShareNoCacheLine) {
  allocate_one(16);
  std::set<uintptr_t> lines;
  for (int i = 0; i < 8; ++i) in_a_thread([&] { lines.insert(allocate_one(16) / kCacheLine); });
  EXPECT_EQ(lines.size(), 8U);
}

TEST_ON(tiered, Tiered, ThreadsThatLiveTogetherKeepToShardsOfTheirOwn) {
  std::array<Actor, 4> threads;
  std::set<size_t> shards;
  for (Actor& thread : threads) {
    thread.run([&] {
      const Span& large = blocks::span_of(allocate_one(kMiB));
      const size_t size = 64 * (1 + shards.size());  // of which no sleeper has a slab to pass on
      EXPECT_EQ(blocks::span_of(allocate_one(size)).shard, large.shard);
      shards.insert(large.shard);
    });
  }
  EXPECT_EQ(shards.size(), threads.size());
}

TEST_ON(per_thread, PerThread, ABlockNeverServesTheThreadThatFreedItForAnother) {
  const Blocks given = allocate_many(256, 2000);
  in_a_thread([&] {
    allocate_many(256, 1);
    free_all(given);
    for (const uintptr_t block : allocate_many(256, 200)) EXPECT_EQ(std::ranges::count(given, block), 0);
  });
}

TEST_ON(tiered, Tiered, BlocksInAnOutboxGoHomeWhenTheirSenderSleeps) {
  const Blocks given = allocate_many(256, 3000);
  Actor sender;
  sender.run([&] {
    free_all(allocate_many(256, 1000));
    const Blocks own = allocate_many(256, 200);
    free_all(given);
    free_all(own);
  });
  blocks::trim();
  audit::of_nothing_left();
}

TEST_ON(tiered, Tiered, StopsAtMisuseOfAnothersBlockWhetherItStartsARunOrJoinsOne) {
  const Blocks given = allocate_many(256, 3000);
  in_a_thread([&] {
    free_all(allocate_many(256, 1000));
    allocate_many(256, 200);
    this_thread.seat.heap->gather_at_once();
    EXPECT_DEATH(free_one(given[0] + 16), "not ours");
    for (size_t i = 0; i < 66; ++i) {
      free_one(given[i]);
      if (i >= 2 && i < 63) continue;
      EXPECT_DEATH(free_one(given[i]), "double free") << i;
    }
  });
}

TEST_ON(tiered, Tiered, TheOwnerStopsAtASecondFreeOfAnyOfAnothersFirst1024InATick) {
  const Blocks given = allocate_many(256, ThreadHeap::kSentSingly);
  Actor sender;
  sender.run([&] {
    free_all(allocate_many(16, 1000));
    free_all(given);
  });
  for (const size_t i : {0, 1, 100, 1023}) EXPECT_DEATH(free_one(given.at(i)), "double free") << i;
}

TEST_ON(tiered, Tiered, AGatheredBlockThatItsOwnerHasListedIsFoundWhenItArrives) {
  const Blocks given = allocate_many(256, 2);
  free_one(given[1]);
  in_a_thread([&] {
    free_all(allocate_many(16, 1000));
    this_thread.seat.heap->gather_at_once();
    free_all(given);
  });
  EXPECT_DEATH(allocate_one(4096), "double free");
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
      auto* arena = static_cast<SharedHeap*>(owner_of(allocate_many(4 * kKiB, 1)[0]));
      arena->lock.ForkAwareMutex::lock();
      used.insert(arena);
    });
  }
  EXPECT_EQ(used.size(), settings.max_arenas);

  const std::jthread waiter([] { EXPECT_EQ(owner_of(allocate_many(4 * kKiB, 1)[0]), shared_heaps::find(0)); });
  EXPECT_TRUE(support::eventually([] { return os::count_of(os::Event::kFutexWait) != 0; }));
  shared_heaps::find(0)->lock.unlock();
}

TEST_ON(every_design, PrivateHeap, MemoryThatASleeperFreedServesARequestThatWouldFail) {
  Actor sleeper;
  settings.return_delay = os::kForever;
  PrivateHeap& heap = *PrivateHeap::create(0, 0);
  sleeper.run([] { free_all(allocate_many(8 * kKiB, 4096)); });
  fake::limit_address_space(fake::mapped_bytes());
  EXPECT_NE(blocks::allocate(heap, 24 * kMiB, kBlockAlignment, Fill::kAnything), 0U);
}

TEST_ON(every_design, PrivateHeap, ResetFreesEverythingThoughFreedBlocksAreOnTheirWay) {
  PrivateHeap& heap = *PrivateHeap::create(0, 0);
  for (int round = 0; round < 2; ++round) {
    Blocks given;
    for (size_t size = 1; size < kMiB; size += 1 + size / 4) {
      blocks::allocate(heap, size, kBlockAlignment, Fill::kAnything);
      given.push_back(blocks::allocate(heap, size, kBlockAlignment, Fill::kAnything));
    }
    in_a_thread([&] { free_all(given); });
    heap.reset();
    EXPECT_EQ(span_bytes_in_use(), 0U);
  }
}

TEST_ON(every_design, Designs, TheAccountAgreesWithAWalkOfTheHeapAndReturnsToZero) {
  std::array<Actor, 2> threads;
  Blocks left;
  for (size_t size = 16, turn = 0; size < 600 * kMiB; size *= 3, ++turn) {
    threads[turn % 2].run(
        [&] { free_all(std::exchange(left, allocate_many(size, std::clamp<size_t>(kMiB / size, 1, 2000)))); });
    audit::of_everything();
  }
  free_all(left);
  blocks::trim();
  audit::of_nothing_left();
  EXPECT_DEATH((account.loose.add(1), audit::of_everything()), "account.loose");
}

}  // namespace
}  // namespace arena

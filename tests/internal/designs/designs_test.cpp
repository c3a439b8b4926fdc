// Which heap serves a thread, in each design.
#include <map>
#include <set>

#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

TEST_ON(every_design, Designs, ThreadsInTurnReuseOneCache) {
  for (int i = 0; i < 20; ++i) in_a_thread([] { free_all(allocate_many(100, 1000)); });
  EXPECT_LE(ThreadCaches::made, 1U);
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
  crosscheck::of_nothing_left();
}

TEST_ON(every_design, Designs, BlocksInAnotherWindowOfThePageMapAreFreedToo) {
  const Blocks near = allocate_many(64, 3000);
  os::map(2 * page_map::kWindowBytes);
  const Blocks far = allocate_many(1024, 8000);
  ASSERT_NE(page_map::window_of(near[0]), page_map::window_of(far.back()));
  for (size_t i = 0; i < far.size(); ++i) free_all(i < near.size() ? Blocks{near[i], far[i]} : Blocks{far[i]});
  blocks::trim();
  crosscheck::of_nothing_left();
}

TEST_ON(every_design, Designs, MemoryThatASleeperFreedServesARequestThatWouldFail) {
  Actor sleeper;
  settings.return_delay = os::kForever;
  sleeper.run([] { free_all(allocate_many(8 * kKiB, 4096)); });
  fake::limit_address_space(fake::mapped_bytes());
  EXPECT_NE(blocks::allocate(24 * kMiB, kBlockAlignment, Fill::kAnything), 0U);
}

TEST_ON(tiered, Tiered, AThreadThatAllocatesLittleHasNoCache) {
  allocate_one(16);
  in_a_thread([] {
    EXPECT_TRUE(is_from_a_shared_bin(allocate_many(16, 3).back()));
    EXPECT_EQ(this_thread.seat.cache, nullptr);
    EXPECT_FALSE(is_from_a_shared_bin(allocate_many(16, 10'000).back()));
  });
}

TEST_ON(tiered, Tiered, AnEndedThreadsSlabsGoToWhoeverRunsDry) {
  allocate_one(16);
  uintptr_t left = 0;
  in_a_thread([&] { grow_up(), left = allocate_one(208); });
  ASSERT_NE(heap_of(left), this_thread.seat.cache->home);
  EXPECT_EQ(&Slab::around(allocate_one(208)), &Slab::around(left));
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

TEST_ON(tiered, Tiered, BlocksOfThreadsWithoutACacheShareNoCacheLine) {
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
      grow_up();
      const Span& large = blocks::span_of(allocate_one(kMiB));
      const size_t size = 64 * (1 + shards.size());  // of which no sleeper has a slab to pass on
      EXPECT_EQ(blocks::span_of(allocate_one(size)).shard, large.shard);
      shards.insert(large.shard);
    });
  }
  EXPECT_EQ(shards.size(), threads.size());
}

TEST_ON(per_thread, PerThread, ABlockNeverServesTheThreadThatFreedItForAnother) {
  for (const size_t size : {256, 5000}) {
    const Blocks given = free_all_but_each(2, allocate_many(size, 2000), [](uintptr_t) {});
    in_a_thread([&] {
      allocate_one(size);
      free_all(given);
      for (const uintptr_t block : allocate_many(size, 200)) EXPECT_EQ(std::ranges::count(given, block), 0);
    });
  }
}

TEST_ON(per_thread, PerThread, AnEndedThreadsHeapGoesWholeToTheNext) {
  uintptr_t left = 0;
  in_a_thread([&] { left = allocate_many(64, 1)[0]; });
  in_a_thread([&] { EXPECT_EQ(heap_of(allocate_many(1000, 1)[0]), heap_of(left)); });
}

TEST_ON(arenas, Arenas, ABusyArenaMakesAnotherUpToTheCap) {
  settings.max_arenas = 3;
  std::map<size_t, Heap*> used;
  for (size_t i = 0; i < settings.max_arenas; ++i) {
    in_a_thread([&] {
      auto* arena = heap_of(allocate_one(4 * kKiB));
      arena->lock.ForkAwareMutex::lock();
      used[arena->number] = arena;
    });
  }
  EXPECT_EQ(used.size(), settings.max_arenas);

  const std::jthread waiter([&] { EXPECT_EQ(heap_of(allocate_one(4 * kKiB)), used.at(0)); });
  EXPECT_TRUE(support::eventually([] { return os::count_of(os::Event::kFutexWait) != 0; }));
  used.at(0)->lock.unlock();
}

TEST_ON(every_design, Designs, TheAccountAgreesWithAWalkOfTheHeapAndReturnsToZero) {
  std::array<Actor, 2> threads;
  Blocks left;
  for (size_t size = 16, turn = 0; size < 600 * kMiB; size *= 3, ++turn) {
    threads[turn % 2].run(
        [&] { free_all(std::exchange(left, allocate_many(size, std::clamp<size_t>(kMiB / size, 1, 2000)))); });
    crosscheck::of_everything();
  }
  free_all(left);
  blocks::trim();
  crosscheck::of_nothing_left();
  EXPECT_DEATH((account.loose.add(1), crosscheck::of_everything()), "account.loose");
}

TEST_ON(each_design_once, Designs, AFreeWaitsForItsHeapsLockInArenasAndOneLockAlone) {
  const uintptr_t block = allocate_one(5000);
  Heap& heap = *heap_of(block);
  std::atomic<bool> is_freed = false;
  heap.lock.lock();
  const std::jthread freer([&] { free_one(block), is_freed = true; });
  EXPECT_TRUE(support::eventually([&] { return is_freed || os::count_of(os::Event::kFutexWait) != 0; }));
  EXPECT_EQ(state_of(block) == State::kLive, design == &kArenasDesign || design == &kOneLockDesign);
  heap.lock.unlock();
}

}  // namespace
}  // namespace arena

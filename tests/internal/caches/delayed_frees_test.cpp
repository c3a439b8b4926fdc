// Which frees a thread delays, how many, and for how long.
#include "heaps/global_heap.hpp"
#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

// Small blocks whose slabs are current in the calling thread, and far more than may be delayed.
Blocks allocate_in_current_slabs() {
  Blocks all;
  grow_up();
  for (size_t size = 16; size <= kLargestSmall; size += size < 128 ? 16 : 64) {
    for (const uintptr_t block : allocate_many(size, blocks_in_a_starter_slab(size) - 1)) all.push_back(block);
  }
  for (const uintptr_t block : all) REQUIRE(Slab::around(block).place == Place::kCurrent);
  return all;
}

// Frees blocks from the end of `given` until the free of one is delayed. The result is that block.
uintptr_t free_until_one_is_delayed(Blocks& given) {
  for (;;) {
    REQUIRE(!given.empty());
    const uintptr_t block = given.back();
    given.pop_back();
    free_one(block);
    if (state_of(block) == State::kLive) return block;
  }
}

TEST_ON(with_bins, DelayedFrees, AreBoundedInBytes) {
  pretend_helper();
  const Blocks given = allocate_in_current_slabs();
  in_a_thread([&] {
    Blocks delayed;
    size_t most = 0;
    for (const uintptr_t block : given) {
      free_one(block);
      delayed.push_back(block);
      std::erase_if(delayed, [](uintptr_t each) { return state_of(each) != State::kLive; });
      size_t bytes = 0;
      for (const uintptr_t each : delayed) bytes += Slab::around(each).shape().block_bytes;
      most = std::max(most, bytes);
    }
    EXPECT_GT(most, 0U);
    EXPECT_LE(most, ThreadCache::kMostDelayedBytes + kLargestSmall);
  });
  for (const uintptr_t block : given) ASSERT_EQ(state_of(block), State::kFree);
}

TEST_ON(with_bins, DelayedFrees, EndWithinTheDelayWhetherTheirThreadSleepsOrCalls) {
  pretend_helper();
  for (const bool sleeps : {true, false}) {
    Actor owner;
    Actor freer;
    Blocks given;
    uintptr_t delayed = 0;
    owner.run([&] { given = allocate_in_current_slabs(); });
    freer.run([&] { delayed = free_until_one_is_delayed(given); });
    for (os::Milliseconds passed = 0; passed < settings.return_delay; passed += returning::tick_length()) {
      tick_for(returning::tick_length());
      if (!sleeps) freer.run([] { free_one(allocate_one(3000)); });
    }
    EXPECT_EQ(state_of(delayed), State::kFree) << sleeps;
    free_all(given);
  }
}

TEST_ON(with_bins, DelayedFrees, EndAtATrimByAnotherThread) {
  Blocks given = allocate_in_current_slabs();
  Actor sleeper;
  sleeper.run([&] { free_until_one_is_delayed(given); });
  free_all(given);
  blocks::trim();
  crosscheck::of_nothing_left();
}

TEST_ON(with_bins, DelayedFrees, AreNeverAThreadsFirst) {
  const Blocks given = allocate_in_current_slabs();
  in_a_thread([&] {
    grow_up();
    for (size_t i = 0; i < ThreadCache::kFreesBeforeDelaying; ++i) {
      free_one(given.at(i));
      ASSERT_EQ(state_of(given[i]), State::kFree) << i;
    }
  });
}

TEST_ON(with_bins, DelayedFrees, AreNeverOfAPrivateHeapOfASharedBinOrOfALargerBlock) {
  Blocks given = allocate_in_current_slabs();
  Blocks others = allocate_many(2 * kLargestSmall, 4);
  uint16_t last_shard = 0;
  for (const size_t limit : {size_t{0}, kMiB}) {
    PrivateHeap& heap = *PrivateHeap::create(limit, 0);
    for (int i = 0; i < 10; ++i) others.push_back(blocks::allocate(heap, 64, kBlockAlignment, Fill::kAnything));
    others.push_back(global_heap::allocate(class_of(64), last_shard).block);
  }
  in_a_thread([&] {
    for (const uintptr_t block : others) {
      free_until_one_is_delayed(given);
      free_one(block);
      EXPECT_NE(state_of(block), State::kLive);
    }
  });
}

TEST_ON(with_bins, DelayedFrees, ASecondFreeOfOneStopsTheProgramWhenItEnds) {
  Blocks given = allocate_in_current_slabs();
  const auto free_twice = [&](bool is_by_the_owner) {
    Actor freer;
    uintptr_t delayed = 0;
    freer.run([&] { delayed = free_until_one_is_delayed(given); });
    is_by_the_owner ? free_one(delayed) : freer.run([&] { free_one(delayed); });
  };
  EXPECT_DEATH(free_twice(true), "double free");
  EXPECT_DEATH(free_twice(false), "double free");
}

}  // namespace
}  // namespace arena

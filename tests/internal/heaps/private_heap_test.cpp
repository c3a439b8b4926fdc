#include "heaps/private_heap.hpp"

#include <random>

#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/tested.hpp"

namespace arena {
namespace {

TEST_ON(each_design_once, PrivateHeap, GrantsARequestExactlyIfItFitsIntoTheLimitWhoeverFrees) {
  constexpr size_t kLimit = 300'000;
  constexpr std::array<size_t, 8> kUsableSizes{16, 48, 48, 208, 1024, 5 * kKiB, 64 * kKiB, 128 * kKiB};
  std::mt19937 random(1);
  Actor other;
  other.run(grow_up);
  arena_heap* heap = arena_heap_create(kLimit);
  std::vector<void*> live;
  size_t live_bytes = 0;
  size_t refusals = 0;
  for (int step = 0; step < 4000; ++step) {
    const size_t size = kUsableSizes[random() % kUsableSizes.size()];
    void* block = arena_heap_malloc(heap, size);
    ASSERT_EQ(block != nullptr, live_bytes + size <= kLimit) << size << " beside " << live_bytes;
    if (block != nullptr) live.push_back(block), live_bytes += size;
    if (block != nullptr || ++refusals % 4 != 0) continue;
    std::ranges::shuffle(live, random);
    const auto free_half = [&] {
      for (const size_t kept = live.size() / 2; live.size() > kept; live.pop_back()) {
        live_bytes -= tested_malloc_usable_size(live.back());
        random() % 2 == 0 ? tested_free(live.back()) : arena_heap_free(heap, live.back());
      }
    };
    random() % 2 == 0 ? free_half() : other.run(free_half);
  }
  EXPECT_GT(refusals, 100U);
}

TEST_ON(every_page_size, PrivateHeap, ItsLimitCanBeFilledToTheLastBlock) {
  for (const size_t count : {1, 63, 65, 5000}) {
    arena_heap* heap = arena_heap_create(count * 48);
    for (int round = 0; round < 2; ++round, arena_heap_reset(heap)) {
      size_t granted = 0;
      while (granted <= count && arena_heap_malloc(heap, 48) != nullptr) ++granted;
      EXPECT_EQ(granted, count);
    }
    arena_heap_destroy(heap);
  }
}

TEST_ON(every_design, PrivateHeap, MemoryThatASleeperFreedServesARequestThatWouldFail) {
  Actor sleeper;
  settings.return_delay = os::kForever;
  PrivateHeap& heap = *PrivateHeap::create(0, 0);
  sleeper.run([] { free_all(allocate_many(8 * kKiB, 4096)); });
  fake::limit_address_space(fake::mapped_bytes());
  EXPECT_NE(blocks::allocate(heap, 24 * kMiB, kBlockAlignment, Fill::kAnything), 0U);
}

TEST_ON(every_design, PrivateHeap, ResetFreesEverythingThoughAnotherThreadHasFreedSome) {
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

TEST_ON(tiered, PrivateHeap, ASlabThatIsSweptDuringAResetServesNobodyUntilTheKernelHasDone) {
  PrivateHeap& heap = *PrivateHeap::create(0, 0);
  const Blocks taken = take_blocks(heap, 512, blocks_in_a_starter_slab(512));
  free_all_but_each(taken.size(), taken, put_block);
  size_t in_use_meanwhile = 0;
  fake::before_next(fake::Call::kMadvise, [&] { heap.reset(), in_use_meanwhile = span_bytes_in_use(); });
  release_from(heap);
  EXPECT_NE(in_use_meanwhile, 0U);
  blocks::trim();
  crosscheck::of_nothing_left();
}

}  // namespace
}  // namespace arena

// A private heap's limit, which counts the usable sizes of its blocks.
#include <arena.h>
#include <gtest/gtest.h>

#include <arena.hpp>
#include <thread>
#include <vector>

#include "api/refusal.hpp"
#include "support/block.hpp"

namespace support {
namespace {

constexpr size_t kLimit = 4 * kMiB;

// Stops well past the limit, should the heap not.
std::vector<void*> exhaust(const arena::Heap& heap, size_t size) {
  std::vector<void*> blocks;
  while (blocks.size() * size < 2 * kLimit) {
    void* block = arena_heap_malloc(heap.get(), size);
    if (block == nullptr) break;
    fill(block, size, blocks.size());
    blocks.push_back(block);
  }
  return blocks;
}

TEST(ByteLimit, IsNearlyReachedNeverPassedAndFailsCleanly) {
  for (const size_t size : {16, 200, 5000, 100'000, 1'000'000}) {
    const arena::Heap heap(kLimit);
    const std::vector<void*> blocks = exhaust(heap, size);
    EXPECT_LE(blocks.size() * size, kLimit) << size;
    EXPECT_GE(blocks.size() * size, kLimit * 2 / 3) << size;
    EXPECT_REFUSED(arena_heap_calloc(heap.get(), 1, size), ENOMEM) << size;
    EXPECT_REFUSED(arena_heap_aligned_alloc(heap.get(), 4096, kLimit / 2), ENOMEM) << size;
    for (size_t i = 0; i < blocks.size(); ++i) ASSERT_TRUE(holds(blocks[i], size, i));
    EXPECT_TRUE(heap_works());
  }
}

TEST(ByteLimit, ABlockInAFullHeapCanStillShrink) {
  for (const size_t size : {size_t{4096}, kLimit}) {
    const arena::Heap heap(kLimit);
    void* block = arena_heap_realloc(heap.get(), exhaust(heap, size).front(), 100);
    ASSERT_NE(block, nullptr) << size;
    EXPECT_TRUE(holds(block, 100, 0));
  }
}

TEST(ByteLimit, FreeingOrResettingMakesRoomForAnySize) {
  arena::Heap heap(kLimit);
  for (void* block : exhaust(heap, 200)) arena_heap_free(heap.get(), block);
  for (const size_t size : {100'000, 48, 1'000'000, 3000}) {
    const std::vector<void*> blocks = exhaust(heap, size);
    EXPECT_GE(blocks.size() * size, kLimit * 2 / 3) << size;
    std::thread([&] {
      for (void* block : blocks) free(block);
    }).join();
  }
  const size_t count = exhaust(heap, 64).size();
  heap.reset();
  EXPECT_GE(exhaust(heap, 64).size(), count);
}

TEST(ByteLimit, ReallocCannotGrowABlockPastIt) {
  const arena::Heap heap(kLimit);
  void* block = arena_heap_malloc(heap.get(), kMiB);
  fill(block, kMiB, 1);
  EXPECT_REFUSED(arena_heap_realloc(heap.get(), block, kLimit + 1), ENOMEM);
  EXPECT_TRUE(holds(block, kMiB, 1));
}

TEST(ByteLimit, CountsABlockThatReallocBringsIntoTheHeap) {
  const arena::Heap heap(kLimit);
  void* block = malloc(3 * kMiB);
  fill(block, 3 * kMiB, 1);
  block = arena_heap_realloc(heap.get(), block, 3 * kMiB);
  EXPECT_TRUE(holds(block, 3 * kMiB, 1));
  EXPECT_REFUSED(arena_heap_malloc(heap.get(), 2 * kMiB), ENOMEM);
}

TEST(ByteLimit, HoldsEvenWhenItIsSmallerThanASlab) {
  const arena::Heap heap(1000);
  EXPECT_EQ(exhaust(heap, 1).size(), 1000U / 16);
}

}  // namespace
}  // namespace support

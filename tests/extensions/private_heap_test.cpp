// The private heaps of <arena.h>.
#include <arena.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <cstring>
#include <thread>
#include <vector>

#include "api/refusal.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"

namespace support {
namespace {

class PrivateHeap : public testing::Test {
 protected:
  ~PrivateHeap() override { arena_heap_destroy(heap); }

  // A filled block of every size, small and large.
  std::vector<void*> allocate_every_size(arena_heap* from) const {
    std::vector<void*> blocks;
    for (const size_t size : sizes) {
      blocks.push_back(arena_heap_malloc(from, size));
      EXPECT_TRUE(is_aligned(blocks.back(), 16) && malloc_usable_size(blocks.back()) >= size) << size;
      fill(blocks.back(), size, size);
    }
    return blocks;
  }

  bool all_intact(const std::vector<void*>& blocks) const {
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (!holds(blocks[i], sizes[i], sizes[i])) return false;
    }
    return true;
  }

  const std::vector<size_t> sizes = sizes_up_to(kMiB);
  arena_heap* heap = arena_heap_create(0);
};

TEST_F(PrivateHeap, GivesDisjointBlocksOfEverySizeThatCanBeFreedSingly) {
  for (int round = 0; round < 2; ++round) {
    const std::vector<void*> blocks = allocate_every_size(heap);
    EXPECT_TRUE(all_intact(blocks));
    for (void* block : blocks) arena_heap_free(heap, block);
  }
  EXPECT_NE(arena_heap_malloc(heap, 0), arena_heap_malloc(heap, 0));
}

TEST_F(PrivateHeap, CallocZeroesWhatAResetLeftBehind) {
  allocate_every_size(heap);
  arena_heap_reset(heap);
  for (const size_t size : sizes) ASSERT_TRUE(is_zero(arena_heap_calloc(heap, 1, size), size)) << size;
}

TEST_F(PrivateHeap, HonoursEveryAlignment) {
  for (size_t alignment = 1; alignment <= 8 * kMiB; alignment *= 2) {
    for (const size_t size : {1, 48, 48, 5000, 300'000}) {
      void* block = arena_heap_aligned_alloc(heap, alignment, size);
      ASSERT_TRUE(is_aligned(block, alignment)) << size << " at " << alignment;
      fill(block, size, 0);
    }
  }
  for (const size_t alignment : {0, 24}) EXPECT_REFUSED(arena_heap_aligned_alloc(heap, alignment, 48), EINVAL);
}

TEST_F(PrivateHeap, ReallocKeepsTheContentsAndFreesAtSizeZero) {
  void* block = nullptr;
  size_t previous = 0;
  for (const size_t size : {10, 100, 5000, 300'000, 9'000'000, 40'000'000, 200'000, 50}) {
    block = arena_heap_realloc(heap, block, size);
    ASSERT_TRUE(holds(block, std::min(previous, size), previous)) << size;
    fill(block, size, size);
    previous = size;
  }
  EXPECT_EQ(arena_heap_realloc(heap, block, 0), nullptr);
}

TEST_F(PrivateHeap, RefusesImpossibleSizesAndKeepsTheOldBlock) {
  void* block = arena_heap_malloc(heap, 100);
  fill(block, 100, 1);
  for (const size_t size : kImpossibleSizes) {
    EXPECT_REFUSED(arena_heap_malloc(heap, size), ENOMEM) << size;
    EXPECT_REFUSED(arena_heap_aligned_alloc(heap, 4096, size), ENOMEM) << size;
    EXPECT_REFUSED(arena_heap_realloc(heap, block, size), ENOMEM) << size;
  }
  for (const auto& [count, size] : kOverflowingProducts) EXPECT_REFUSED(arena_heap_calloc(heap, count, size), ENOMEM);
  EXPECT_TRUE(holds(block, 100, 1));
}

TEST_F(PrivateHeap, FreeTakesNullAndBlocksFromAnywhere) {
  arena_heap* other = arena_heap_create(0);
  for (void* block : allocate_every_size(other)) arena_heap_free(heap, block);
  arena_heap_destroy(other);
  arena_heap_free(heap, malloc(10));
  arena_heap_free(heap, nullptr);
  arena_heap_destroy(nullptr);
  EXPECT_TRUE(all_intact(allocate_every_size(heap)) && heap_works());
}

TEST_F(PrivateHeap, ResetAndDestructionLeaveOtherHeapsAlone) {
  arena_heap* other = arena_heap_create(0);
  allocate_every_size(other);
  const std::vector<void*> kept = allocate_every_size(heap);
  arena_heap_reset(other);
  EXPECT_TRUE(all_intact(allocate_every_size(other)));
  arena_heap_destroy(other);
  for (const size_t size : sizes) free(std::memset(malloc(size), 0, size));
  EXPECT_TRUE(all_intact(kept));
}

TEST_F(PrivateHeap, ResetAndDestructionFreeEveryBlock) {
  const size_t before = resident_bytes();
  for (int round = 0; round < 10; ++round) {  // about 40 MiB each
    arena_heap* other = arena_heap_create(0);
    allocate_every_size(other);
    arena_heap_destroy(other);
    allocate_every_size(heap);
    arena_heap_reset(heap);
  }
  EXPECT_LT(resident_bytes(), before + 120 * kMiB);
}

TEST_F(PrivateHeap, ManyShortLivedHeapsLeaveNothingBehind) {
  const size_t before = resident_bytes();
  for (int round = 0; round < 20'000; ++round) {
    arena_heap* other = arena_heap_create(0);
    fill(arena_heap_malloc(other, 100), 100, 0);
    arena_heap_destroy(other);
  }
  EXPECT_LT(resident_bytes(), before + 2 * kMiB);
}

TEST_F(PrivateHeap, MovesBetweenThreadsAndOutlivesThem) {
  std::vector<void*> first;
  std::vector<void*> second;
  std::thread([&] { first = allocate_every_size(heap); }).join();
  std::thread([&] { second = allocate_every_size(heap); }).join();
  EXPECT_TRUE(all_intact(first) && all_intact(second));
  for (void* block : first) arena_heap_free(heap, block);
  EXPECT_TRUE(all_intact(allocate_every_size(heap)) && all_intact(second));
}

TEST_F(PrivateHeap, AnotherThreadMayFreeAndResizeItsBlocksWhileItIsInUse) {
  const std::vector<void*> handed_over = allocate_every_size(heap);
  const std::jthread other([&] {
    for (size_t i = 0; i < sizes.size(); ++i) {
      void* block = i % 2 == 0 ? handed_over[i] : realloc(handed_over[i], 2 * sizes[i]);
      ASSERT_TRUE(holds(block, sizes[i], sizes[i]));
      free(block);
    }
  });
  EXPECT_TRUE(all_intact(allocate_every_size(heap)));
  for (void* block : allocate_every_size(heap)) free(block);
}

// A thread that holds frees back, to hand them over in a batch, must not deliver them to whatever comes next.
TEST_F(PrivateHeap, FreesThatCameBeforeAResetDoNotReachTheBlocksAfterIt) {
  std::vector<void*> blocks(20);
  for (void*& block : blocks) block = arena_heap_malloc(heap, 64);
  std::thread([&] {
    for (void* block : blocks) free(block);
    std::thread([&] {
      arena_heap_reset(heap);
      blocks.resize(2000);
      for (size_t i = 0; i < 1000; ++i) fill(blocks[i] = arena_heap_malloc(heap, 64), 64, i);
    }).join();
  }).join();
  for (size_t i = 1000; i < 2000; ++i) fill(blocks[i] = arena_heap_malloc(heap, 64), 64, i);
  for (size_t i = 0; i < blocks.size(); ++i) ASSERT_TRUE(holds(blocks[i], 64, i)) << i;
}

}  // namespace
}  // namespace support

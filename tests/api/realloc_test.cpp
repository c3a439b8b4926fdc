// realloc and reallocarray.
#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "api/refusal.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"

namespace support {
namespace {

constexpr std::array<size_t, 9> kResizeSizes{1, 16, 100, 4096, 20'000, 70'000, 300'000, kMiB + 1, 5 * kMiB};

TEST(Realloc, KeepsTheContentsBetweenAnyTwoSizes) {
  for (const size_t from : kResizeSizes) {
    for (const size_t to : kResizeSizes) {
      void* block = realloc(nullptr, from);
      fill(block, from, to);
      block = realloc(block, to);
      ASSERT_TRUE(is_aligned(block, 16) && holds(block, std::min(from, to), to)) << from << " to " << to;
      ASSERT_GE(malloc_usable_size(block), to);
      fill(block, to, 0);
      free(block);
    }
  }
}

TEST(Realloc, KeepsTheContentsThroughEverySizeUpAndDown) {
  std::vector<size_t> sizes = sizes_up_to(4 * kMiB);
  const std::vector<size_t> down(sizes.rbegin(), sizes.rend());
  sizes.insert(sizes.end(), down.begin(), down.end());
  void* block = nullptr;
  size_t previous = 0;
  for (const size_t size : sizes) {
    block = realloc(block, size);
    ASSERT_TRUE(holds(block, std::min(previous, size), previous)) << previous << " to " << size;
    fill(block, size, size);
    previous = size;
  }
  free(block);
}

TEST(Realloc, KeepsAllThatMallocUsableSizeOffered) {
  for (const size_t size : kResizeSizes) {
    void* block = malloc(size);
    const size_t usable = malloc_usable_size(block);
    fill(block, usable, 1);
    block = realloc(block, 3 * usable);
    EXPECT_TRUE(holds(block, usable, 1)) << size;
    free(block);
  }
}

TEST(Realloc, TakesAnAlignedBlockOfAnotherThread) {
  for (const size_t size : kResizeSizes) {
    void* block = nullptr;
    std::thread([&] { fill(block = memalign(8 * kKiB, size), size, 2); }).join();
    block = realloc(block, 2 * size + 16);
    EXPECT_TRUE(holds(block, size, 2)) << size;
    free(block);
  }
}

TEST(Realloc, ToSizeZeroFreesTheBlockAndIsNoError) {
  constexpr size_t kRounds = 4000;
  constexpr size_t kSize = 64 * kKiB;
  const size_t before = resident_bytes();
  for (size_t round = 0; round < kRounds; ++round) {
    void* block = malloc(kSize);
    fill(block, kSize, round);
    errno = 0;
    ASSERT_EQ(realloc(block, 0), nullptr);
    ASSERT_EQ(errno, 0);
  }
  EXPECT_LT(resident_bytes(), before + kRounds * kSize / 2);
}

TEST(Realloc, AFailureLeavesTheBlockAsItWas) {
  for (const size_t size : kResizeSizes) {
    void* block = malloc(size);
    fill(block, size, 3);
    for (const size_t impossible : kImpossibleSizes) EXPECT_REFUSED(realloc(opaque(block), impossible), ENOMEM);
    for (const auto& [count, each] : kOverflowingProducts) {
      EXPECT_REFUSED(reallocarray(opaque(block), count, each), ENOMEM);
    }
    EXPECT_TRUE(heap_works() && holds(block, size, 3)) << size;
    free(block);
  }
}

TEST(Reallocarray, IsReallocOfTheProduct) {
  void* block = reallocarray(nullptr, 10, 12);
  fill(block, 120, 4);
  block = reallocarray(block, 1000, 12);
  EXPECT_TRUE(holds(block, 120, 4));
  EXPECT_GE(malloc_usable_size(block), 12'000U);
  EXPECT_EQ(reallocarray(block, 0, 12), nullptr);
}

}  // namespace
}  // namespace support

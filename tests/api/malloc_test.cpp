// malloc, free, calloc and malloc_usable_size, as malloc(3), POSIX and C17 describe them.
#include <gtest/gtest.h>
#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <set>
#include <thread>
#include <vector>

#include "api/refusal.hpp"
#include "support/block.hpp"

namespace support {
namespace {

TEST(Malloc, BlocksOfEverySizeAreSixteenAlignedAndDisjointUpToTheirUsableSize) {
  std::vector<void*> blocks;
  for (const size_t size : sizes_up_to(2 * kMiB)) {
    for (int copy = 0; copy < 2; ++copy) {
      void* block = malloc(size);
      ASSERT_TRUE(is_aligned(block, 16)) << size;
      ASSERT_GE(malloc_usable_size(block), size);
      fill(block, malloc_usable_size(block), blocks.size());
      blocks.push_back(block);
    }
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    ASSERT_TRUE(holds(blocks[i], malloc_usable_size(blocks[i]), i));
    free(blocks[i]);
  }
}

TEST(Malloc, SizeZeroGivesAUniqueBlockThatCanBeFreed) {
  const std::set<void*> blocks{malloc(0),          malloc(0), calloc(0, 8), calloc(8, 0), calloc(0, opaque(SIZE_MAX)),
                               realloc(nullptr, 0)};
  EXPECT_EQ(blocks.size(), 6U);
  for (void* block : blocks) {
    EXPECT_TRUE(is_aligned(block, 16));
    free(block);
  }
}

TEST(Malloc, AnImpossibleSizeIsRefused) {
  for (const size_t size : kImpossibleSizes) EXPECT_REFUSED(malloc(size), ENOMEM) << size;
  EXPECT_TRUE(heap_works());
}

TEST(Malloc, ABlockMayBeLargerThanFourGiB) {
  constexpr size_t kSize = 4 * kGiB + 100;
  auto* block = static_cast<char*>(malloc(kSize));
  if (block == nullptr && !kernel_would_map(kSize)) GTEST_SKIP() << "this machine has too little memory";
  ASSERT_NE(block, nullptr);
  EXPECT_GE(malloc_usable_size(block), kSize);
  block[0] = block[kSize - 1] = 1;
  free(block);
}

TEST(Free, IgnoresNull) {
  errno = EDOM;
  free(nullptr);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(malloc_usable_size(nullptr), 0U);
}

TEST(Free, LeavesErrnoAlone) {
  std::vector<void*> own;
  std::vector<void*> others;
  for (const size_t size : sizes_up_to(8 * kMiB)) {
    own.push_back(malloc(size));
    others.push_back(malloc(size));
  }
  const auto free_all = [](const std::vector<void*>& blocks) {
    for (void* block : blocks) {
      errno = EDOM;
      free(block);
      ASSERT_EQ(errno, EDOM);
    }
  };
  free_all(own);
  std::thread(free_all, others).join();
}

TEST(Calloc, ZeroesMemoryThatWasUsedBefore) {
  for (const size_t size : sizes_up_to(4 * kMiB)) {
    free(std::memset(malloc(size), 0xFF, size));
    void* block = calloc(1, size);
    ASSERT_TRUE(is_aligned(block, 16) && is_zero(block, size)) << size;
    free(std::memset(block, 0xFF, size));
  }
}

TEST(Calloc, ZeroesMemoryThatWasPartlyReturnedToTheKernel) {
  for (const size_t size : {48, 1000, 5000, 100'000}) {
    std::vector<void*> blocks(4 * kMiB / size);
    for (void*& block : blocks) block = std::memset(malloc(size), 0xFF, size);
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (i % 97 != 0) free(blocks[i]);
    }
    malloc_trim(0);
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (i % 97 == 0) continue;
      blocks[i] = calloc(size, 1);
      ASSERT_TRUE(is_zero(blocks[i], size)) << size;
    }
    for (void* block : blocks) free(block);
  }
}

TEST(Calloc, AnOverflowingOrImpossibleProductIsRefused) {
  for (const auto& [count, size] : kOverflowingProducts) EXPECT_REFUSED(calloc(count, size), ENOMEM) << count;
  for (const size_t size : kImpossibleSizes) EXPECT_REFUSED(calloc(1, size), ENOMEM) << size;
}

}  // namespace
}  // namespace support

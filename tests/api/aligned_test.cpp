// The functions of posix_memalign(3).
#include <gtest/gtest.h>
#include <malloc.h>

#include <bit>
#include <cstdlib>
#include <vector>

#include "api/refusal.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"

namespace support {
namespace {

void* posix_aligned(size_t alignment, size_t size) {
  void* block = nullptr;
  return posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
}

TEST(Aligned, EveryPowerOfTwoIsHonouredAtEverySize) {
  for (const auto allocate : {posix_aligned, +[](size_t alignment, size_t size) { return memalign(alignment, size); },
                              +[](size_t alignment, size_t size) { return aligned_alloc(alignment, size); }}) {
    for (size_t alignment = sizeof(void*); alignment <= 64 * kMiB; alignment *= 2) {
      std::vector<std::pair<void*, size_t>> blocks;
      for (const size_t size : {0, 1, 1, 48, 48, 100, 100, 520, 520, 4096, 4097, 4097, 70'000, 300'000}) {
        void* block = allocate(alignment, size);
        ASSERT_TRUE(is_aligned(block, std::max<size_t>(alignment, 16))) << size << " at " << alignment;
        ASSERT_GE(malloc_usable_size(block), size);
        fill(block, size, blocks.size());
        blocks.emplace_back(block, size);
      }
      for (size_t i = 0; i < blocks.size(); ++i) {
        ASSERT_TRUE(holds(blocks[i].first, blocks[i].second, i));
        free(blocks[i].first);
      }
    }
  }
}

TEST(Aligned, AnImpossibleSizeIsRefused) {
  for (const size_t size : kImpossibleSizes) {
    for (const size_t alignment : {size_t{16}, size_t{64}, 4 * kKiB, 4 * kMiB}) {
      EXPECT_REFUSED(memalign(alignment, size), ENOMEM) << size;
      EXPECT_REFUSED(aligned_alloc(alignment, size), ENOMEM) << size;
    }
    EXPECT_REFUSED(valloc(size), ENOMEM) << size;
    EXPECT_REFUSED(pvalloc(size), ENOMEM) << size;
  }
}

TEST(PosixMemalign, AFailureIsReturnedAndLeavesThePointerAlone) {
  int marker = 0;
  void* block = &marker;
  for (const size_t alignment : {size_t{0}, size_t{1}, size_t{4}, size_t{24}, size_t{4097}, SIZE_MAX}) {
    EXPECT_EQ(posix_memalign(&block, alignment, 8), EINVAL) << alignment;
  }
  for (const size_t size : kImpossibleSizes) EXPECT_EQ(posix_memalign(&block, 64, size), ENOMEM) << size;
  EXPECT_EQ(posix_memalign(&block, size_t{1} << 63, 8), ENOMEM);
  EXPECT_EQ(block, &marker);
}

TEST(AlignedAlloc, TakesAlignmentsSmallerThanAPointer) {
  for (const size_t alignment : {1, 2, 4}) {
    void* block = aligned_alloc(alignment, 4);
    EXPECT_TRUE(is_aligned(block, 16));
    free(block);
  }
}

TEST(Memalign, RoundsAnOddAlignmentUpToAPowerOfTwo) {
  for (const size_t alignment : {0, 1, 3, 24, 48, 100, 5000}) {
    const std::array blocks{memalign(alignment, 40), memalign(alignment, 40), memalign(alignment, 40)};
    for (void* block : blocks) {
      EXPECT_TRUE(is_aligned(block, std::bit_ceil(alignment))) << alignment;
      free(block);
    }
  }
}

TEST(Memalign, RefusesAnAlignmentThatCannotBeRoundedUpOrMet) {
  EXPECT_REFUSED(memalign(opaque(SIZE_MAX / 2 + 2), 8), EINVAL);
  EXPECT_REFUSED(memalign(opaque(SIZE_MAX / 2 + 1), 8), ENOMEM);
}

TEST(Valloc, GivesPageAlignedBlocksAndPvallocWholePages) {
  const size_t page = page_size();
  for (const size_t size : {size_t{0}, size_t{1}, page - 1, page, page + 1, 100 * page + 1}) {
    void* block = valloc(size);
    void* pages = pvalloc(size);
    EXPECT_TRUE(is_aligned(block, page) && is_aligned(pages, page)) << size;
    EXPECT_GE(malloc_usable_size(block), size);
    const size_t rounded = (size + page - 1) / page * page;
    ASSERT_GE(malloc_usable_size(pages), rounded);
    fill(pages, rounded, 0);
    free(block);
    free(pages);
  }
}

}  // namespace
}  // namespace support

#include "slabs/bin.hpp"

#include <set>

#include "internal/heaps/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

// On a new slab with several groups.
Bin open_bin(size_t size, uint8_t width) {
  Bin bin;
  bin.width = width;
  bin.open(*Slab::make(class_of(size), shape_of(class_of(size)).granules, 0, 0).slab);
  REQUIRE(bin.slab().groups() > 2);
  return bin;
}

Allocation next_from(Bin& bin) { return bin.has_run() || bin.refill() ? bin.allocate() : Allocation{}; }

TEST_ON(small_pages, Bin, HandsOutEachFreeBlockOfItsSlabOnceAndNoOther) {
  for (const uint8_t width : {1, 4, 64}) {
    Bin bin = open_bin(48, width);
    const Slab& slab = bin.slab();
    std::set<uintptr_t> free;
    for (size_t index = 0; index < slab.blocks; ++index) {
      if (index % 7 == 0) slab.flags[index] = index % 2 == 0 ? State::kLive : State::kCached;
      if (index % 7 != 0) free.insert(slab.block_at(index));
    }
    bin.open(slab);
    while (const uintptr_t block = next_from(bin).block) {
      ASSERT_EQ(free.erase(block), 1U);
      ASSERT_EQ(state_of(block), State::kLive);
    }
    EXPECT_EQ(free.size(), 0U) << +width;
  }
}

TEST_ON(small_pages, Bin, StaysWithItsGroupWhileItsBlocksComeBack) {
  for (const uint8_t width : {1, 4, 64}) {
    Bin bin = open_bin(48, width);
    std::set<uintptr_t> used;
    for (size_t call = 0; call < 3 * kMostBlocks; ++call) {
      const uintptr_t block = next_from(bin).block;
      used.insert(block);
      put_block(block);
    }
    EXPECT_LE(used.size(), 2U * width);
    EXPECT_LT(*used.rbegin(), bin.slab().block_at(kGroup));
  }
}

TEST_ON(small_pages, Bin, LeavesAGroupThatHasOnlyOneFreeBlock) {
  Bin bin = open_bin(48, kGroup);
  uintptr_t last = 0;
  while (bin.has_run()) last = bin.take();
  put_block(last);
  EXPECT_EQ(next_from(bin).block, bin.slab().block_at(kGroup));
}

TEST_ON(small_pages, Bin, CallsABlockZeroOnlyIfItWasNeverUsed) {
  Bin bin = open_bin(48, 1);
  const Allocation fresh = next_from(bin);
  EXPECT_TRUE(fresh.is_zero);
  put_block(fresh.block);
  bin.open(bin.slab());
  const Allocation again = next_from(bin);
  EXPECT_TRUE(again.block == fresh.block && !again.is_zero);
  EXPECT_TRUE(next_from(bin).is_zero);
}

TEST(Bins, ASmallSizeLeadsToTheBinOfItsClass) {
  Bins bins;
  for (size_t size = 1; size <= kLargestSmall; ++size) ASSERT_EQ(&bins.for_small(size), &bins[class_of(size)]) << size;
}

}  // namespace
}  // namespace arena

#include "slabs/bin.hpp"

#include <set>

#include "internal/heaps/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

constexpr size_t kTiny = 16;  // so that even a first slab has many groups

TEST_ON(small_pages, Bin, HandsOutEachFreeBlockOfItsSlabOnceAndNoOther) {
  for (const uint8_t width : {1, 4, 64}) {
    Heap& heap = new_heap();
    const Blocks all = take_blocks(heap, kTiny, blocks_in_a_starter_slab(kTiny));
    const Blocks kept = free_all_but_each(7, all, put_block);
    Blocks live = Taker(heap, class_of(kTiny), width).take(all.size() - kept.size());
    for (const uintptr_t block : live) ASSERT_EQ(state_of(block), State::kLive);
    live.insert(live.end(), kept.begin(), kept.end());
    std::ranges::sort(live);
    EXPECT_EQ(live, all) << +width;
  }
}

TEST_ON(small_pages, Bin, StaysWithItsGroupWhileItsBlocksComeBack) {
  for (const uint8_t width : {1, 4, 64}) {
    Taker taker(new_heap(), class_of(kTiny), width);
    std::set<uintptr_t> used;
    for (size_t call = 0; call < 3 * kMostBlocks; ++call) {
      const uintptr_t block = taker.allocate().block;
      used.insert(block);
      put_block(block);
    }
    EXPECT_LE(used.size(), 2U * width);
    EXPECT_LT(*used.rbegin(), Slab::around(*used.begin()).block_at(kGroup));
  }
}

TEST_ON(small_pages, Bin, LeavesAGroupThatHasOnlyOneFreeBlock) {
  Taker taker(new_heap(), class_of(kTiny));
  const uintptr_t last = taker.take(kGroup).back();
  put_block(last);
  EXPECT_EQ(taker.allocate().block, last + kTiny);
}

TEST_ON(small_pages, Bin, CallsABlockZeroOnlyIfItWasNeverUsed) {
  Heap& heap = new_heap();
  const uintptr_t used = take_blocks(heap, kTiny, 2)[0];
  put_block(used);
  Taker taker(heap, class_of(kTiny));
  const Allocation again = taker.allocate();
  EXPECT_TRUE(again.block == used && !again.is_zero);
  EXPECT_TRUE(taker.allocate().is_zero);
}

TEST(Bins, ASmallSizeLeadsToTheBinOfItsClass) {
  Bins bins;
  for (size_t size = 1; size <= kLargestSmall; ++size) ASSERT_EQ(&bins.for_small(size), &bins[class_of(size)]) << size;
}

}  // namespace
}  // namespace arena

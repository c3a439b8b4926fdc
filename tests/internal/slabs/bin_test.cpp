#include "slabs/bin.hpp"

#include "internal/slabs/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(small_pages, Bin, GivesTheLastFreedBlockFirstAndHoldsOnlyItsRoom) {
  Heap heap;
  Bin bin;
  const std::vector<uintptr_t> taken = take_blocks(heap, 16, 3);
  EXPECT_FALSE(bin.push(taken[0]));
  heap.refill(bin, class_of(16), 2, 1);
  EXPECT_TRUE(bin.push(taken[0]) && bin.push(taken[1]));
  EXPECT_FALSE(bin.push(taken[2]));
  for (const uintptr_t expected : {taken[1], taken[0], taken[2] + 16, uintptr_t{0}}) {
    EXPECT_EQ(bin.allocate().block, expected);
  }
}

TEST_ON(small_pages, Bin, CallsABlockZeroOnlyIfItWasNeverUsed) {
  Heap heap;
  Bin bin;
  heap.refill(bin, class_of(64), 1, 1);
  const Allocation fresh = bin.allocate();
  EXPECT_TRUE(fresh.is_zero);
  bin.push(fresh.block);
  EXPECT_FALSE(bin.allocate().is_zero);
  put_block(heap, fresh.block);
  heap.refill(bin, class_of(64), 1, 1);
  EXPECT_FALSE(bin.allocate().is_zero);
}

TEST(Link, NoticesEveryChangeToAnyOneByte) {
  const uintptr_t next = 0x7f12'3456'7890;
  uint64_t word = 0;
  const uintptr_t block = address_of(&word);
  for (unsigned shift = 0; shift < kWordBits; shift += 8) {
    for (uint64_t change = 1; change < 256; ++change) {
      link::write(block, next);
      link::store(block, link::load(block) + (change << shift));
      ASSERT_FALSE(link::is_intact(block)) << change << " at bit " << shift;
    }
  }
}

TEST_ON(small_pages, Link, StopsAtZeroAtAPointerAtACopyAndAtASecondUse) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, 3);
  link::write(taken[0], taken[2]);
  for (const uint64_t stray : {uint64_t{0}, uint64_t{taken[2]}, link::load(taken[0])}) {
    link::store(taken[1], stray);
    EXPECT_DEATH(link::consume(taken[1]), "free list overwritten");
  }
  EXPECT_EQ(link::consume(taken[0]), taken[2]);
  EXPECT_DEATH(link::consume(taken[0]), "free list overwritten");
}

}  // namespace
}  // namespace arena

#include "slabs/bin.hpp"

#include "internal/heaps/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(small_pages, Bin, GivesTheLastFreedBlockFirstAndHoldsOnlyItsRoom) {
  Heap heap;
  Bin bin;
  const std::vector<uintptr_t> taken = take_blocks(heap, 16, 3);
  EXPECT_FALSE(bin.push(taken[0]));
  const Supply supply = heap.take(class_of(16), 1);
  bin.refill(supply, shape_of(class_of(16)), 2);
  EXPECT_TRUE(bin.push(taken[0]) && bin.push(taken[1]));
  EXPECT_FALSE(bin.push(taken[2]));
  for (const uintptr_t expected : {taken[1], taken[0], taken[2] + 16, uintptr_t{0}}) {
    EXPECT_EQ(bin.allocate().block, expected);
  }
}

TEST_ON(small_pages, Bin, CallsABlockZeroOnlyIfItWasNeverUsed) {
  Heap heap;
  Bin bin;
  const SizeClass size_class = class_of(16);
  bin.refill(supply_from(heap, size_class, 1), shape_of(size_class), 1);
  const Allocation fresh = bin.allocate();
  EXPECT_TRUE(fresh.is_zero);
  bin.push(fresh.block);
  EXPECT_FALSE(bin.allocate().is_zero);
  put_block(heap, fresh.block);
  bin.refill(supply_from(heap, size_class, 1), shape_of(size_class), 1);
  EXPECT_FALSE(bin.allocate().is_zero);
}

TEST(Link, NoticesEveryChangeToAnyOneByte) {
  std::array<uint8_t, kBlockAlignment> bytes{};
  const uintptr_t block = address_of(bytes.data());
  for (uint8_t& byte : bytes) {
    for (int change = 1; change < 256; ++change) {
      link::write(block, 0x7f12'3456'7890);
      ASSERT_TRUE(link::is_listed(block) && link::is_marked(block));
      byte += change;
      ASSERT_FALSE(link::is_listed(block)) << change << " at byte " << &byte - bytes.data();
    }
  }
}

TEST(Link, AMarkedBlockDoesNotLookListedEvenIfItPointsToItself) {
  std::array<uint64_t, 2> words{};
  const uintptr_t block = address_of(words.data());
  words[0] = block;
  link::mark(block);
  EXPECT_TRUE(link::is_marked(block) && !link::is_listed(block));
  link::wipe(block);
  EXPECT_FALSE(link::is_marked(block));
}

TEST_ON(small_pages, Link, StopsAtZeroAtAPointerAtACopyAndAtASecondUse) {
  Heap heap;
  Bin bin;
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, 3);
  bin.refill({}, shape_of(class_of(64)), 8);
  for (const uintptr_t block : taken) bin.push(block);
  const uintptr_t head = taken[2];
  const auto overwrite = [&](uint64_t first, uint64_t second) {
    link::store(head, first);
    link::store(head + link::kCheckOffset, second);
    bin.allocate();
  };
  const uint64_t its_check = link::load(head + link::kCheckOffset);
  EXPECT_DEATH(overwrite(0, its_check), "free list overwritten");
  EXPECT_DEATH(overwrite(taken[0], its_check), "free list overwritten");
  EXPECT_DEATH(overwrite(taken[0], link::load(taken[1] + link::kCheckOffset)), "free list overwritten");

  bin.push(head);
  EXPECT_EQ(bin.allocate().block, head);
  EXPECT_DEATH(bin.allocate(), "free list overwritten");
}

}  // namespace
}  // namespace arena

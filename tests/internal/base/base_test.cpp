#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/budget.hpp"
#include "base/list.hpp"
#include "base/range.hpp"

namespace arena {
namespace {

TEST(Bits, AgreeWithTheStandardLibrary) {
  std::mt19937_64 random(1);
  for (size_t first = 0; first < kWordBits; ++first) {
    for (size_t last = first; last < kWordBits; ++last) {
      const uint64_t word = (random() & bits_between(first, last)) | bit(first) | bit(last);
      ASSERT_EQ(count_bits(bits_between(first, last)), last - first + 1);
      ASSERT_EQ(count_bits(word), std::popcount(word));
      ASSERT_EQ(lowest_bit(word), first);
      ASSERT_EQ(highest_bit(word), last);
    }
  }
}

TEST(Range, IsEmptyWhereItWouldBeNegative) {
  EXPECT_TRUE(Range::between(10, 5).empty());
  EXPECT_TRUE((Range{17, 14}.inner(16).empty()));
  EXPECT_TRUE((Range{0, 8}.overlap({16, 8}).empty()));
}

TEST(List, AVisitorMayRemoveTheItemThatItIsGiven) {
  struct Item {
    Item* previous;
    Item* next;
  };
  std::array<Item, 5> items{};
  List<Item> list;
  for (Item& item : items) list.push_back(item);
  size_t visited = 0;
  list.for_each([&](Item& item) {
    EXPECT_EQ(&item, &items.at(visited++));
    list.remove(item);
  });
  EXPECT_EQ(visited, items.size());
  EXPECT_TRUE(list.empty());
}

TEST(Budget, IsSpentByAStepThatPassesItAndStaysSo) {
  Budget budget(100);
  budget.spend(99);
  EXPECT_FALSE(budget.is_spent());
  budget.spend(2);
  EXPECT_TRUE(budget.is_spent());
  budget.spend(SIZE_MAX);
  EXPECT_EQ(budget.left(), 0U);
}

}  // namespace
}  // namespace arena

// <arena.hpp>.
#include <gtest/gtest.h>

#include <arena.hpp>
#include <list>
#include <string>
#include <vector>

#include "support/block.hpp"
#include "support/proc.hpp"

namespace support {
namespace {

template <typename T>
using HeapVector = std::vector<T, arena::Allocator<T>>;

TEST(CppHeap, HoldsNestedPmrContainersUpToItsLimit) {
  arena::Heap heap(kMiB);
  std::pmr::vector<std::pmr::string> lines(&heap);
  lines.emplace_back(1000, 'a');
  EXPECT_THROW(lines.emplace_back(2 * kMiB, 'b'), std::bad_alloc);
  EXPECT_EQ(lines, (std::pmr::vector<std::pmr::string>{std::pmr::string(1000, 'a')}));
}

TEST(CppHeap, HonoursAlignmentAndReusesWhatIsDeallocatedOrReset) {
  arena::Heap heap(kMiB);
  for (int round = 0; round < 100; ++round) {
    void* block = heap.allocate(100 * kKiB, 8 * kKiB);
    EXPECT_TRUE(is_aligned(block, 8 * kKiB));
    heap.deallocate(block, 100 * kKiB, 8 * kKiB);
  }
  for (int round = 0; round < 100; ++round) {
    EXPECT_NE(heap.allocate(100 * kKiB), nullptr);
    heap.reset();
  }
}

TEST(CppHeap, FreesItsBlocksWhenDestroyed) {
  const size_t before = address_space_bytes();
  for (int round = 0; round < 1000; ++round) EXPECT_NE(arena::Heap().allocate(kMiB), nullptr);
  EXPECT_LT(address_space_bytes(), before + 500 * kMiB);
}

TEST(CppHeap, EqualsOnlyItselfAndSoDoItsAllocators) {
  arena::Heap one;
  arena::Heap other;
  EXPECT_TRUE(one.is_equal(one));
  EXPECT_FALSE(one.is_equal(other));
  EXPECT_TRUE(arena::Allocator<int>(one) == arena::Allocator<char>(one.get()));
  EXPECT_TRUE(arena::Allocator<int>(one) != arena::Allocator<int>(other));
}

TEST(CppAllocator, PutsAContainersNodesInTheHeap) {
  arena::Heap heap(kMiB);
  std::list<int, arena::Allocator<int>> numbers(heap);
  EXPECT_THROW(numbers.resize(kMiB), std::bad_alloc);
  numbers.assign(1000, 7);
  EXPECT_EQ(numbers.back(), 7);
}

TEST(CppAllocator, AlignsOverAlignedTypesAndRefusesAnOverflowingCount) {
  struct alignas(8192) Wide {};
  arena::Heap heap;
  arena::Allocator<Wide> allocator(heap);
  for (const size_t count : {1, 1, 3}) EXPECT_TRUE(is_aligned(allocator.allocate(count), alignof(Wide)));
  EXPECT_THROW(opaque(allocator.allocate(SIZE_MAX / sizeof(Wide) + 2)), std::bad_array_new_length);
}

TEST(CppAllocator, AssignmentKeepsAContainerInItsHeapAndSwapExchangesThem) {
  arena::Heap lasting;
  HeapVector<int> result(lasting);
  {
    arena::Heap scratch;
    result = HeapVector<int>(100, 7, scratch);
  }
  EXPECT_EQ(result.get_allocator().heap(), lasting.get());
  EXPECT_EQ(result.at(99), 7);

  arena::Heap other;
  HeapVector<int> swapped(other);
  swapped.swap(result);
  EXPECT_EQ(swapped.get_allocator().heap(), lasting.get());
}

}  // namespace
}  // namespace support

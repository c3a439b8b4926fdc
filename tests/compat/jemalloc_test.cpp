// What jemalloc's manual promises of the functions with flags.
#include <gtest/gtest.h>
#include <jemalloc/jemalloc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <thread>

#include "support/block.hpp"
#include "support/proc.hpp"

namespace {

using support::kKiB;
using support::kMiB;

constexpr std::array<size_t, 10> kSizes{1,          24,       100,     1000, 5000, 40 * kKiB, 64 * kKiB + 1,
                                        300 * kKiB, 5 * kMiB, 9 * kMiB};
constexpr std::array<size_t, 6> kAlignments{1, 16, 64, 4 * kKiB, 128 * kKiB, 2 * kMiB};

// So that the next block of this kind is unlikely to be zero by chance.
void leave_dirt(size_t size, int flags) {
  void* block = mallocx(size, flags);
  std::memset(block, 0xff, sallocx(block, flags));
  dallocx(block, flags);
}

bool is_zero_from(size_t offset, const void* block) {
  const size_t usable = sallocx(block, 0);
  return usable <= offset || support::is_zero(static_cast<const char*>(block) + offset, usable - offset);
}

TEST(Mallocx, GivesAnAlignedBlockOfAtLeastThePredictedSize) {
  for (const size_t alignment : kAlignments) {
    for (const size_t size : kSizes) {
      const int flags = MALLOCX_ALIGN(alignment);
      void* block = mallocx(size, flags);
      ASSERT_TRUE(block != nullptr && support::is_aligned(block, alignment)) << size << " " << alignment;
      EXPECT_GE(nallocx(size, flags), size);
      EXPECT_GE(sallocx(block, flags), nallocx(size, flags));
      EXPECT_EQ(sallocx(block, flags), malloc_usable_size(block));
      std::memset(block, 1, sallocx(block, flags));
      sdallocx(block, size, flags);
    }
  }
}

TEST(Nallocx, IsExactUpTo64KiB) {
  for (const size_t size : support::sizes_up_to(64 * kKiB)) {
    void* block = mallocx(size, 0);
    EXPECT_EQ(sallocx(block, 0), nallocx(size, 0)) << size;
    sdallocx(block, nallocx(size, 0), 0);
  }
}

TEST(Mallocx, RefusesWhatCannotExist) {
  EXPECT_EQ(nallocx(SIZE_MAX, 0), 0U);
  EXPECT_EQ(nallocx(1, MALLOCX_LG_ALIGN(63)), 0U);
  for (const int flags : {0, MALLOCX_ZERO, MALLOCX_ALIGN(4096)}) {
    EXPECT_EQ(mallocx(support::opaque(SIZE_MAX), flags), nullptr);
  }
  EXPECT_EQ(mallocx(1, MALLOCX_LG_ALIGN(63)), nullptr);
}

TEST(Mallocx, ZeroesTheWholeUsableSize) {
  for (const int flags : {0, MALLOCX_ALIGN(256)}) {
    for (const size_t size : kSizes) {
      leave_dirt(size, flags);
      void* block = mallocx(size, flags | MALLOCX_ZERO);
      EXPECT_TRUE(is_zero_from(0, block)) << size;
      dallocx(block, flags);
    }
  }
}

TEST(Mallocx, SharesItsBlocksWithMallocAndOtherThreads) {
  void* block = mallocx(100, MALLOCX_ARENA(0) | MALLOCX_TCACHE_NONE);
  support::fill(block, 100, 1);
  block = realloc(block, 1000);
  EXPECT_TRUE(support::holds(block, 100, 1));
  std::thread([block] { sdallocx(block, 1000, MALLOCX_TCACHE_NONE); }).join();
}

TEST(Rallocx, KeepsContentsAndAlignmentBothWays) {
  for (const size_t alignment : kAlignments) {
    size_t before = 1;
    void* block = mallocx(before, 0);
    for (size_t step = 0; step < 2 * kSizes.size(); ++step) {
      const size_t size = kSizes[std::min(step, 2 * kSizes.size() - 1 - step)];
      support::fill(block, before, step);
      block = rallocx(block, size, MALLOCX_ALIGN(alignment));
      ASSERT_TRUE(block != nullptr && support::is_aligned(block, alignment)) << size << " " << alignment;
      EXPECT_GE(sallocx(block, 0), size);
      EXPECT_TRUE(support::holds(block, std::min(before, size), step));
      before = size;
    }
    dallocx(block, 0);
  }
}

TEST(Rallocx, ZeroesWhatLiesPastTheOldUsableSize) {
  for (const int flags : {0, MALLOCX_ALIGN(256)}) {
    void* block = mallocx(1, flags);
    for (const size_t size : kSizes) {
      const size_t before = sallocx(block, 0);
      if (size <= before) continue;
      support::fill(block, before, size);
      leave_dirt(size, flags);
      block = rallocx(block, size, flags | MALLOCX_ZERO);
      EXPECT_TRUE(support::holds(block, before, size));
      EXPECT_TRUE(is_zero_from(before, block)) << size;
    }
    dallocx(block, flags);
  }
}

constexpr size_t kLarge = 64 * kMiB;

// The resident bytes that it takes to grow a block to kLarge by so many at a time.
size_t cost_of_growing(size_t step, int flags) {
  mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
  const size_t before = support::resident_bytes();
  void* block = mallocx(100, flags);
  for (size_t size = step; size <= kLarge; size += step) block = rallocx(block, size, flags);
  const size_t after = support::resident_bytes();
  EXPECT_TRUE(is_zero_from(0, block));
  dallocx(block, flags);
  return std::max(before, after) - before;
}

TEST(Rallocx, ZeroesWithoutTouchingFreshPages) {
  for (const int flags : {MALLOCX_ZERO, MALLOCX_ZERO | MALLOCX_ALIGN(256)}) {
    EXPECT_LT(cost_of_growing(kLarge, flags), kLarge / 8) << flags;
  }
}

// jemalloc itself touches the pages that it copies to.
TEST(OnArena, ABlockThatGrowsInStepsKeepsItsFreshPagesUntouched) {
  for (const int flags : {MALLOCX_ZERO, MALLOCX_ZERO | MALLOCX_ALIGN(256)}) {
    for (const size_t step : {32 * kKiB, 8 * kMiB}) {
      EXPECT_LT(cost_of_growing(step, flags), kLarge / 8) << flags << " " << step;
    }
  }
}

TEST(Rallocx, LeavesTheBlockAloneWhenItFails) {
  for (const int flags : {0, MALLOCX_ZERO, MALLOCX_ALIGN(256)}) {
    void* block = mallocx(100, flags);
    support::fill(block, 100, 1);
    EXPECT_EQ(rallocx(block, support::opaque(SIZE_MAX / 2), flags), nullptr);
    EXPECT_TRUE(support::holds(block, 100, 1));
    dallocx(block, flags);
  }
}

TEST(Xallocx, GivesTheRealSizeOfABlockThatHasNotMoved) {
  for (const size_t size : kSizes) {
    void* block = mallocx(size, 0);
    support::fill(block, size, 1);
    const size_t usable = sallocx(block, 0);
    EXPECT_EQ(xallocx(block, usable, 0, 0), usable);
    EXPECT_EQ(xallocx(block, SIZE_MAX / 2, 0, 0), usable);
    const size_t grown = xallocx(block, size, 2 * size, 0);
    EXPECT_GE(grown, size);
    EXPECT_EQ(grown, sallocx(block, 0));
    EXPECT_TRUE(support::holds(block, size, 1));
    std::memset(block, 1, grown);
    sdallocx(block, grown, 0);
  }
}

TEST(Xallocx, ShrinksALargeBlockAndGrowsItAgainWithZeros) {
  void* block = mallocx(2 * kMiB, 0);
  support::fill(block, 2 * kMiB, 1);
  const size_t shrunk = xallocx(block, kMiB, 0, 0);
  ASSERT_TRUE(shrunk >= kMiB && shrunk < kMiB + kMiB / 4) << shrunk;
  EXPECT_GE(xallocx(block, kMiB + kMiB / 2, 0, MALLOCX_ZERO), kMiB + kMiB / 2);
  EXPECT_TRUE(support::holds(block, shrunk, 1));
  EXPECT_TRUE(is_zero_from(shrunk, block));
  dallocx(block, 0);
}

void append(void* text, const char* more) { *static_cast<std::string*>(text) += more; }

TEST(StatsPrint, WritesTextOrJsonThroughTheCallback) {
  std::string text;
  malloc_stats_print(append, &text, nullptr);
  EXPECT_TRUE(text.starts_with("___ Begin jemalloc statistics ___\n"));
  EXPECT_NE(text.find("\nAllocated: "), std::string::npos);
  EXPECT_TRUE(text.ends_with("\n--- End jemalloc statistics ---\n"));

  std::string json;
  malloc_stats_print(append, &json, "gJ");
  EXPECT_TRUE(json.starts_with(R"({"jemalloc":{)"));
  EXPECT_NE(json.find(R"("stats":{"allocated":)"), std::string::npos);
  EXPECT_EQ(std::ranges::count(json, '{'), std::ranges::count(json, '}'));
}

TEST(StatsPrint, WritesThroughMallocMessageWithoutACallback) {
  std::string text;
  malloc_message = append;
  malloc_stats_print(nullptr, &text, "");
  malloc_message = nullptr;
  EXPECT_NE(text.find("Allocated: "), std::string::npos);
}

}  // namespace

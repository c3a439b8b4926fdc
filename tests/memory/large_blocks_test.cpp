// Large blocks cost only the pages that the program touches.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "support/block.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"

namespace support {
namespace {

TEST(LargeBlocks, CallocLeavesFreshPagesUntouched) {
  IN_FRESH_PROCESS();
  const size_t before = resident_bytes();
  const auto* block = static_cast<char*>(calloc(1, kGiB));
  ASSERT_NE(block, nullptr);
  EXPECT_LT(resident_bytes(), before + 2 * kMiB);
  EXPECT_EQ(block[kGiB - 1], 0);

  for (int i = 0; i < 1000; ++i) ASSERT_NE(calloc(1, 256 * kKiB), nullptr);
  EXPECT_LT(resident_bytes(), before + 16 * kMiB);
}

TEST(LargeBlocks, ReallocGrowsWithoutASecondCopy) {
  IN_FRESH_PROCESS();
  constexpr size_t kStep = 4 * kMiB;
  constexpr size_t kSteps = 40;
  const size_t before = peak_resident_bytes();
  char* block = nullptr;
  for (size_t step = 0; step < kSteps; ++step) {
    block = static_cast<char*>(realloc(block, (step + 1) * kStep));
    fill(block + step * kStep, kStep, step);
    opaque(malloc(kMiB));  // may well be put right behind the block
  }
  for (size_t step = 0; step < kSteps; ++step) ASSERT_TRUE(holds(block + step * kStep, kStep, step));
  EXPECT_LT(peak_resident_bytes(), before + kSteps * kStep * 5 / 4);
}

// Advice and locks split the kernel's mapping, which mremap then refuses to grow.
TEST(LargeBlocks, NorDoesABlockAcrossSeveralMappings) {
  IN_FRESH_PROCESS();
  constexpr size_t kSize = 100 * kMiB;
  const size_t before = peak_resident_bytes();
  auto* block = static_cast<char*>(aligned_alloc(page_size(), kSize));
  fill(block, kSize, 1);
  ASSERT_EQ(madvise(block + kSize / 2, page_size(), MADV_DONTDUMP), 0);
  EXPECT_TRUE(holds(realloc(block, 3 * kSize), kSize, 1));
  EXPECT_LT(peak_resident_bytes(), before + kSize * 5 / 4);
}

TEST(LargeBlocks, CallocTakesNoNewFaultsForAFrameWithBlankParts) {
  IN_FRESH_PROCESS();
  constexpr size_t kRounds = 50;
  for (const size_t blank : {16 * kKiB, kMiB / 2, kMiB}) {
    const size_t before = page_faults();
    for (size_t round = 0; round < kRounds; ++round) {
      auto* frame = static_cast<char*>(calloc(1, kMiB));
      std::memset(frame, 0, blank);
      std::memset(frame + blank, 1, kMiB - blank);
      free(opaque(frame));
    }
    EXPECT_LT(page_faults() - before, kRounds / 10 * kMiB / page_size()) << blank;
  }
}

TEST(LargeBlocks, OneThatSwingsBetweenTwoSizesKeepsItsPages) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  constexpr size_t kSize = 6 * kMiB;
  constexpr size_t kRounds = 60;
  void* block = malloc(kSize / 2);
  opaque(malloc(kSize));  // in its way
  const size_t before = page_faults();
  for (size_t round = 0; round < kRounds; ++round) {
    fill(block = realloc(block, 2 * kSize), 2 * kSize, round);
    block = realloc(block, kSize);
  }
  EXPECT_LT(page_faults() - before, kRounds / 4 * kSize / page_size());
}

TEST(LargeBlocks, ShrinkingReturnsTheTail) {
  IN_FRESH_PROCESS();
  const size_t before = resident_bytes();
  void* block = malloc(128 * kMiB);
  fill(block, 128 * kMiB, 1);
  for (const size_t size : {80 * kMiB, 8 * kMiB, size_t{100}}) {
    block = realloc(block, size);
    EXPECT_TRUE(holds(block, size, 1));
    EXPECT_LT(resident_bytes(), before + size + 12 * kMiB) << size;
  }
}

}  // namespace
}  // namespace support

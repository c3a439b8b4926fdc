// Freed memory serves later requests, whatever their size or thread.
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

// Nothing is returned here, so only reuse can keep the total down.
TEST(Reuse, MemoryFreedInOneSizeClassServesAnother) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  std::array bursts{Burst(512), Burst(3 * kKiB), Burst(128 * kKiB)};
  for (Burst& burst : bursts) {
    burst.allocate();
    burst.free_all();
  }
  EXPECT_LE(bursts.back().resident(), kBurstBytes * 5 / 4);
}

TEST(Reuse, MemoryFreedInOneThreadServesAnother) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  Burst burst;
  const Sleeper first([&] {
    burst.allocate();
    burst.free_all();
  });
  const Sleeper second([&] { burst.allocate(); });
  EXPECT_LE(burst.resident(), kBurstBytes * 5 / 4);
}

TEST(Reuse, AProgramThatWorksInCyclesDoesNotFaultTheSamePagesInEachTime) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  constexpr size_t kCycleBytes = 8 * kMiB;
  constexpr size_t kCycles = 50;
  for (const size_t size : {size_t{512}, kMiB}) {
    std::vector<void*> blocks(kCycleBytes / size);
    const size_t faults_before = page_faults();
    for (size_t cycle = 0; cycle < kCycles; ++cycle) {
      for (void*& block : blocks) fill(block = malloc(size), size, cycle);
      for (void* block : blocks) free(block);
    }
    EXPECT_LT(page_faults() - faults_before, kCycles / 5 * kCycleBytes / page_size()) << size;
  }
}

TEST(Reuse, NorDoesOneThatReplacesBlocksOfChangingSizesAtRandom) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  constexpr size_t kSize = 64 * kKiB;
  std::mt19937 random(1);
  std::array<char*, 512> blocks{};
  const auto replace = [&](size_t count) {
    const size_t faults_before = page_faults();
    for (size_t i = 0; i < count; ++i) {
      char*& block = blocks[random() % blocks.size()];
      free(block);
      const size_t size = kSize - random() % (kSize / 4);
      block = static_cast<char*>(malloc(size));
      for (size_t offset = 0; offset < size; offset += page_size()) block[offset] = 1;
    }
    return page_faults() - faults_before;
  };
  replace(500'000);
  EXPECT_LT(replace(500'000), 50'000U);
}

}  // namespace
}  // namespace support

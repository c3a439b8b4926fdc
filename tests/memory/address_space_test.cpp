// The kernel's limits on address space and mappings, and the pages that a forked child shares.
#include <arena.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

double mib_available(const std::string& preload, size_t limit, size_t block_size) {
  const Outcome outcome = run({"prlimit", "--as=" + std::to_string(limit), "env", "LD_PRELOAD=" + preload, TAKE_ALL,
                               std::to_string(block_size)});
  EXPECT_EQ(outcome, success(outcome.out));
  return std::stod(outcome.out);
}

size_t mapping_count() {
  std::ifstream maps("/proc/self/maps");
  return static_cast<size_t>(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
}

TEST(AddressSpace, UnderUlimitAProgramGetsAboutAsMuchAsFromGlibc) {
  for (const size_t limit : {32 * kMiB, 160 * kMiB}) {
    for (const size_t block_size : {size_t{1024}, 64 * kKiB, 2 * kMiB}) {
      EXPECT_GE(mib_available(LIBARENA, limit, block_size), mib_available("", limit, block_size) * 0.9 - 4)
          << block_size << " under " << limit;
    }
  }
}

TEST(AddressSpace, AHundredGiBWithHolesNeedFewMappings) {
  if (!overcommits()) GTEST_SKIP() << "this system does not overcommit";
  IN_FRESH_PROCESS();
  constexpr size_t kDefaultMaxMapCount = 65'530;
  for (const size_t size : {kMiB, 5 * kMiB}) {
    std::vector<void*> blocks(100 * kGiB / size);
    for (void*& block : blocks) ASSERT_NE(block = malloc(size), nullptr);
    EXPECT_LT(mapping_count(), kDefaultMaxMapCount / 10) << size;
    for (size_t i = 0; i < blocks.size(); i += 2) free(blocks[i]);
    arena_trim();
    EXPECT_LT(mapping_count(), kDefaultMaxMapCount / 10) << size;
    EXPECT_LT(resident_bytes(), 512 * kMiB);
    for (size_t i = 1; i < blocks.size(); i += 2) free(blocks[i]);
  }
}

// mremap leaves holes, and pieces between them that fit nothing.
TEST(AddressSpace, BlocksThatAreResizedForLongLeaveNoMappingsBehind) {
  IN_FRESH_PROCESS();
  std::mt19937 random(1);
  const size_t before = mapping_count();
  for (const size_t most : {kMiB, 8 * kMiB}) {
    std::array<void*, 20> blocks{};
    for (int step = 0; step < 20'000; ++step) {
      void*& block = blocks[random() % blocks.size()];
      if (random() % 4 == 0) free(std::exchange(block, nullptr));
      fill(block = realloc(block, 256 * kKiB + random() % most), 1, 1);
    }
    EXPECT_LT(mapping_count(), before + 8 * blocks.size()) << most;
    for (void* block : blocks) free(block);
  }
}

TEST(AddressSpace, FreeSpaceMakesWayForABlockThatGrowsUnderUlimit) {
  IN_FRESH_PROCESS();
  void* block = malloc(500 * kMiB);
  std::array<void*, 80> pieces{};
  for (void*& piece : pieces) piece = malloc(9 * kMiB);
  for (size_t i = 0; i < pieces.size(); i += 2) free(pieces[i]);
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{pages * page_size() + 50 * kMiB, RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  EXPECT_NE(realloc(block, 800 * kMiB), nullptr);
}

// The parent's heap has a hole on every page, and a child that filled them would copy a page for each block.
TEST(ForkedChild, DirtiesFewOfItsParentsPages) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  constexpr size_t kSize = 256;
  constexpr size_t kChildBlocks = 8000;
  std::vector<void*> blocks(64 * kMiB / kSize);
  for (void*& block : blocks) fill(block = malloc(kSize), kSize, 0);
  for (size_t i = 0; i < blocks.size(); i += page_size() / kSize) free(blocks[i]);

  const auto work = [] {
    const size_t before = page_faults();
    for (size_t i = 0; i < kChildBlocks; ++i) fill(malloc(kSize), kSize, i);
    EXPECT_LT(page_faults() - before, 2 * kChildBlocks * kSize / page_size() + 200);
    return !HasFailure();
  };
  EXPECT_EQ(in_child(work), 0);
}

}  // namespace
}  // namespace support

// Huge pages only where they cost no memory.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

// Whether the kernel then has a huge page to give is chance, so the tests look at the advice: the flag " hg" asks for
// them, and " nh" forbids them. This has the flags of the mapping that holds `address`, or of all.
std::string mapping_flags(const void* address = nullptr) {
  std::ifstream mappings("/proc/self/smaps");
  std::string flags;
  bool is_wanted = false;
  for (std::string line; std::getline(mappings, line);) {
    void* start = nullptr;
    void* end = nullptr;
    if (std::sscanf(line.c_str(), "%p-%p ", &start, &end) == 2)
      is_wanted = address == nullptr || (start <= address && address < end);
    if (is_wanted && line.starts_with("VmFlags:")) flags += line;
  }
  return flags;
}

bool asks_for_huge_pages(const void* address = nullptr) {
  return mapping_flags(address).find(" hg") != std::string::npos;
}
bool forbids_huge_pages(const void* address) { return mapping_flags(address).find(" nh") != std::string::npos; }

const char* middle_of_new_block(size_t size) {
  const auto* block = static_cast<char*>(malloc(size));
  return block + size / 2;
}

std::string system_mode() {
  std::string modes;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), modes);
  return modes;
}

bool system_has_huge_pages() { return !system_mode().empty() && system_mode().find("[never]") == std::string::npos; }

TEST(HugePages, ASmallHeapGetsNone) {
  IN_FRESH_PROCESS();
  for (const size_t size : sizes_up_to(32 * kKiB)) fill(malloc(size), size, 0);
  EXPECT_FALSE(asks_for_huge_pages());
  EXPECT_EQ(huge_page_bytes(), 0U);
}

TEST(HugePages, ALargeDenseHeapAsksForThem) {
  if (!system_has_huge_pages()) GTEST_SKIP() << "transparent huge pages are off on this system";
  IN_FRESH_PROCESS();
  Burst burst;
  burst.allocate();
  EXPECT_TRUE(asks_for_huge_pages());
}

TEST(HugePages, LargeBlocksGetNoAdviceAsUnderGlibc) {
  if (!system_has_huge_pages() || page_size() != 4 * kKiB) GTEST_SKIP() << "there are no huge pages to steer";
  IN_FRESH_PROCESS();
  EXPECT_TRUE(forbids_huge_pages(malloc(100)));
  for (const size_t size : {8 * kMiB, 100 * kMiB, 300 * kMiB}) {
    const char* middle = middle_of_new_block(size);
    EXPECT_FALSE(asks_for_huge_pages(middle) || forbids_huge_pages(middle)) << size;
  }
}

TEST(HugePages, EveryBlockAsksForThemOnRequest) {
  if (!system_has_huge_pages() || page_size() != 4 * kKiB) GTEST_SKIP() << "there are no huge pages to steer";
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES= Always");
  for (const size_t size : {size_t{5000}, 200 * kKiB, 8 * kMiB, 300 * kMiB}) {
    EXPECT_TRUE(asks_for_huge_pages(middle_of_new_block(size))) << size;
  }
}

TEST(HugePages, ALargeSparseHeapDoesNotSwell) {
  if (system_mode().find("[always]") != std::string::npos) GTEST_SKIP() << "here it swells under glibc too";
  IN_FRESH_PROCESS();
  for (const size_t size : {kMiB, 64 * kMiB}) {
    const size_t before = resident_bytes();
    for (size_t total = 0; total < kGiB; total += size) {
      auto* block = static_cast<char*>(malloc(size));
      for (size_t offset = 0; offset < size; offset += kMiB) block[offset] = 1;
    }
    EXPECT_LT(resident_bytes(), before + kGiB / kMiB * page_size() + 32 * kMiB) << size;
  }
}

TEST(HugePages, CanBeForbidden) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  Burst burst;
  burst.allocate();
  fill(malloc(32 * kMiB), 32 * kMiB, 0);
  EXPECT_FALSE(asks_for_huge_pages());
  EXPECT_EQ(huge_page_bytes(), 0U);
}

}  // namespace
}  // namespace support

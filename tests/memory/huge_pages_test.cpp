// Huge pages only where they cost no memory.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

// Whether the kernel then has a huge page to give is chance, so the tests look at the request: the flag "hg".
bool asks_for_huge_pages() {
  std::ifstream mappings("/proc/self/smaps");
  for (std::string line; std::getline(mappings, line);) {
    if (line.starts_with("VmFlags:") && line.find(" hg") != std::string::npos) return true;
  }
  return false;
}

bool system_has_huge_pages() {
  std::string modes;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), modes);
  return !modes.empty() && modes.find("[never]") == std::string::npos;
}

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

TEST(HugePages, ALargeSparseHeapDoesNotSwell) {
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

// Patterns in which a little that stays behind would pin much, or in which nobody is left to return it.
#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <list>
#include <random>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

TEST(HardCase, TinyBlocksFreedAtRandomByAThreadThatNeverAllocatesGoBack) {
  IN_FRESH_PROCESS("ARENA_HELPER_THREAD=off", "ARENA_RESERVE=2M");
  std::vector<void*> blocks(3'000'000);
  const size_t before = resident_bytes();
  for (void*& block : blocks) fill(block = malloc(16), 16, 1);
  std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
  const Sleeper consumer([&] { std::ranges::for_each(blocks, free); });
  EXPECT_LT(resident_bytes(), before + 8 * kMiB);
}

TEST(HardCase, ALittleForEachOfManySleepersGoesBackWithoutAHelper) {
  IN_FRESH_PROCESS("ARENA_HELPER_THREAD=off", "ARENA_RESERVE=2M");
  std::vector<std::vector<void*>> shares(32, std::vector<void*>(3 * kMiB / 512));
  std::list<Sleeper> owners;
  const size_t before = resident_bytes();
  for (std::vector<void*>& share : shares) {
    owners.emplace_back([&] {
      for (void*& block : share) fill(block = malloc(512), 512, 1);
    });
  }
  for (const std::vector<void*>& share : shares) std::ranges::for_each(share, free);
  EXPECT_LT(resident_bytes(), before + 24 * kMiB);
}

// The helper ends eight ticks after the other thread. Whenever the frees come, they are its work or free's own.
TEST(HardCase, WhatIsFreedJustBeforeTheHelperEndsGoesBack) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=200ms", "ARENA_RESERVE=2M");
  for (const int milliseconds : {350, 400, 450}) {
    Burst burst;
    {
      const Sleeper second = second_thread();
      burst.allocate();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    burst.free_all_but_every(100);
    EXPECT_TRUE(burst.falls_to(burst.bytes_pinned() + kBurstBytes / 10)) << milliseconds;
    burst.free_all();
    malloc_trim(0);
  }
}

void expect_a_proven_reserve_to_go_back() {
  free(malloc(32));
  Burst burst(kMiB);
  for (int cycle = 0; cycle < 3; ++cycle) {
    burst.allocate();
    burst.free_all();
  }
  EXPECT_TRUE(eventually([&] {
    free(opaque(malloc(32)));
    return burst.resident() < kBurstBytes / 10;
  }));
}

TEST(HardCase, AProvenReserveGoesBackThoughLaterCallsAreFewAndAlike) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=400ms");
  expect_a_proven_reserve_to_go_back();
}

TEST(HardCase, SoDoesItUnderTheHeapProfile) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=400ms", "ARENA_PROFILE=/dev/null");
  expect_a_proven_reserve_to_go_back();
}

TEST(HardCase, AHugeBlockInEachCycleDoesNotMakeTheOthersFaultAgain) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=600s", "ARENA_HUGE_PAGES=off");
  const Sleeper second = second_thread();
  Burst burst;
  size_t faults = 0;
  for (int cycle = 0; cycle < 6; ++cycle) {
    const size_t before = page_faults();
    burst.allocate();
    burst.free_all();
    free(opaque(malloc(300 * kMiB)));
    faults = page_faults() - before;
  }
  EXPECT_LT(faults, kBurstBytes / page_size() / 5);
}

}  // namespace
}  // namespace support

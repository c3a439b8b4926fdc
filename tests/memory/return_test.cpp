// Freed memory goes back to the kernel with no further call from the program.
#include <arena.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <string>
#include <thread>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

constexpr size_t kLeftOver = kBurstBytes / 20;

// With the helper thread and without it.
class Return : public testing::TestWithParam<std::string> {
 protected:
  static Strings settings() {
    return {"ARENA_HELPER_THREAD=" + GetParam(), "ARENA_RETURN_DELAY=50ms", "ARENA_RESERVE=2M"};
  }
};

INSTANTIATE_TEST_SUITE_P(Helper, Return, testing::Values("on", "off"), [](const auto& info) { return info.param; });

TEST_P(Return, FromAThreadThatSleeps) {
  if (!enter_fresh_process(settings())) return;
  Burst burst;
  const Sleeper owner([&] {
    burst.allocate();
    burst.free_all();
  });
  EXPECT_TRUE(burst.falls_to(kLeftOver));
}

TEST_P(Return, OfBlocksFreedForAnOwnerThatSleeps) {
  if (!enter_fresh_process(settings())) return;
  Burst burst;
  const Sleeper owner([&] { burst.allocate(); });
  burst.free_all();
  EXPECT_TRUE(burst.falls_to(kLeftOver));
}

TEST_P(Return, OfBlocksFreedForAnOwnerThatHasExited) {
  if (!enter_fresh_process(settings())) return;
  Burst burst;
  std::thread([&] { burst.allocate(); }).join();
  burst.free_all();
  EXPECT_TRUE(burst.falls_to(kLeftOver));
}

TEST_P(Return, OfLargeBlocks) {
  if (!enter_fresh_process(settings())) return;
  const Sleeper second = second_thread();
  for (const size_t size : {40 * kKiB, 300 * kKiB, 12 * kMiB}) {
    Burst burst(size);
    burst.allocate();
    burst.free_all();
    EXPECT_TRUE(burst.falls_to(kLeftOver)) << size;
  }
}

TEST_P(Return, OfFreePagesInPartlyUsedSlabsWhichThenServeAgain) {
  if (!enter_fresh_process(settings())) return;
  Burst burst;
  const Sleeper owner([&] {
    burst.allocate();
    burst.free_all_but_every(100);
  });
  EXPECT_TRUE(burst.falls_to(burst.bytes_pinned() * 5 / 4 + kLeftOver));
  burst.allocate();
  EXPECT_TRUE(burst.intact());
}

// Blocks of 16 bytes have a sixteenth of their size in flags.
TEST_P(Return, OfWholePagesOfUnusedFlags) {
  if (!enter_fresh_process(settings())) return;
  constexpr size_t kBlocks = 3'000'000;
  const auto bookkeeping = [] {
    arena_stats stats;
    arena_stats_read(&stats, sizeof stats);
    return stats.bookkeeping_bytes;
  };
  const Sleeper second = second_thread();
  void* newest = nullptr;
  for (size_t i = 0; i < kBlocks; ++i) newest = new (malloc(16)) void*(newest);
  const size_t with_flags = bookkeeping();
  ASSERT_GT(with_flags, kBlocks);
  while (newest != nullptr) free(std::exchange(newest, *static_cast<void**>(newest)));
  EXPECT_TRUE(eventually([&] { return bookkeeping() < with_flags - kBlocks * 3 / 4; })) << bookkeeping();
}

TEST(ReturnByDefault, AnIdleProgramWithThreadsGetsItsMemoryBackEveryTime) {
  IN_FRESH_PROCESS();
  const Sleeper second = second_thread();
  Burst burst;
  for (int round = 0; round < 2; ++round) {
    burst.allocate();
    EXPECT_GT(burst.resident(), kBurstBytes * 9 / 10);
    burst.free_all();
    EXPECT_TRUE(burst.falls_to(kLeftOver)) << "round " << round;
  }
}

TEST(ReturnByDefault, AProgramWithOneThreadGetsItsMemoryBackFromFreeItself) {
  IN_FRESH_PROCESS();
  Burst burst;
  burst.allocate();
  burst.free_all();
  EXPECT_LE(burst.resident(), kLeftOver);
}

TEST(ReturnByDefault, WhatTheLastOtherThreadLeavesBehindGoesBack) {
  IN_FRESH_PROCESS();
  Burst burst;
  std::thread([&] {
    burst.allocate();
    burst.free_all();
  }).join();
  EXPECT_TRUE(burst.falls_to(kLeftOver));
}

TEST(Reserve, StaysUnderItsCapHoweverOftenMemoryIsReused) {
  IN_FRESH_PROCESS("ARENA_RESERVE= 16 MiB");
  Burst burst;
  for (int round = 0; round < 5; ++round) {
    burst.allocate();
    burst.free_all();
    EXPECT_LE(burst.resident(), 16 * kMiB + kLeftOver) << "round " << round;
  }
}

TEST(ReturnDelay, NeverKeepsMemoryUntilATrimReturnsItAllAtOnce) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  const Sleeper second = second_thread();
  Burst burst;
  burst.allocate();
  burst.free_all();
  EXPECT_GT(burst.resident(), kBurstBytes * 9 / 10);
  EXPECT_GT(arena_trim(), kBurstBytes * 9 / 10);
  EXPECT_LE(burst.resident(), kLeftOver);
  EXPECT_LE(arena_trim(), kLeftOver);
}

TEST(Trim, ReachesThePartlyUsedSlabsOfAThreadThatSleeps) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  Burst burst;
  const Sleeper owner([&] {
    burst.allocate();
    burst.free_all_but_every(100);
  });
  EXPECT_EQ(malloc_trim(0), 1);
  EXPECT_LE(burst.resident(), burst.bytes_pinned() * 5 / 4 + kLeftOver);
  EXPECT_TRUE(burst.intact());
}

}  // namespace
}  // namespace support

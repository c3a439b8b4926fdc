// The settings that cap free memory cover what threads keep for themselves.
#include <arena.h>
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <list>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

// All threads' caches together may keep this whatever the settings say.
constexpr size_t kAlwaysKept = kMiB;

// Free blocks beside live ones, and in the slabs from which heaps serve all threads.
constexpr size_t kNotInCaches = kMiB;

// Each thread in turn uses sizes of every kind often, and sleeps.
size_t kept_by_a_pool() {
  std::list<Sleeper> pool;
  for (int thread = 0; thread < 32; ++thread) {
    pool.emplace_back([] {
      for (size_t size = 64; size <= 128 * kKiB; size += size / 2) {
        for (int round = 0; round < 20; ++round) {
          std::array<void*, 8> blocks{};
          for (void*& block : blocks) block = std::memset(malloc(size), 1, size);
          std::ranges::for_each(blocks, free);
        }
      }
    });
  }
  arena_stats stats;
  arena_stats_read(&stats, sizeof stats);
  return stats.thread_free_bytes + stats.global_free_bytes;
}

TEST(ThreadCaches, StayUnderTheCapOnTheReserve) {
  IN_FRESH_PROCESS("ARENA_RESERVE=1MiB", "ARENA_RETURN_DELAY=600s");
  EXPECT_LE(kept_by_a_pool(), kMiB + kAlwaysKept + kNotInCaches);
}

TEST(ThreadCaches, KeepOnlyTheLeastAtTheSoftLimit) {
  IN_FRESH_PROCESS("ARENA_SOFT_LIMIT=64MiB", "ARENA_RETURN_DELAY=600s");
  void* ballast = malloc(64 * kMiB);
  EXPECT_LE(kept_by_a_pool(), kAlwaysKept + kNotInCaches);
  free(ballast);
}

}  // namespace
}  // namespace support

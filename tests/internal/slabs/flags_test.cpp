#include "slabs/flags.hpp"

#include <gtest/gtest.h>

#include <random>

#include "slabs/size_classes.hpp"

namespace arena {
namespace {

constexpr std::array kStates{State::kNoBlock, State::kLive, State::kCached, State::kFree, State::kFresh};

struct alignas(kGroup) SlabsFlags : std::array<Flag, kMostBlocks> {};

void expect_scans_agree_with_a_loop(const SlabsFlags& flags) {
  size_t count = 0;
  for (size_t group = 0; group < kMostBlocks / kGroup; ++group) {
    uint64_t free = 0;
    for (size_t i = 0; i < kGroup; ++i) {
      const State state = flags[group * kGroup + i];
      if (state == State::kFree || state == State::kFresh) free |= bit(i), ++count;
    }
    ASSERT_EQ(free_in_group(&flags[group * kGroup]), free) << group;
    ASSERT_EQ(count_free(flags.data(), group + 1), count) << group;
  }
}

TEST(Flags, TheScansFindOneFlagAmongOthersInEveryLane) {
  for (const State others : kStates) {
    for (const State one : kStates) {
      for (size_t first = 0; first < kGroup; first += kMostBlocks / kGroup) {
        SlabsFlags flags{};
        for (size_t i = 0; i < kMostBlocks; ++i) flags[i] = i % kGroup == first + i / kGroup ? one : others;
        expect_scans_agree_with_a_loop(flags);
      }
    }
  }
}

TEST(Flags, TheScansAgreeWithAPlainLoopOnAnyMix) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    SlabsFlags flags{};
    for (Flag& flag : flags) flag = kStates[random() % kStates.size()];
    expect_scans_agree_with_a_loop(flags);
  }
}

}  // namespace
}  // namespace arena

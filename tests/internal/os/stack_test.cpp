// libgcc's unwinder, behind glibc's backtrace(), is the reference.
#include "os/stack.hpp"

#include <execinfo.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <vector>

#include "base/range.hpp"

namespace arena::os {
namespace {

struct Stacks {
  std::vector<uintptr_t> ours;
  std::vector<uintptr_t> reference;
};

Stacks stacks;

[[gnu::noinline]] void read_both_stacks() {
  const uintptr_t caller = address_of(__builtin_return_address(0));
  std::array<uintptr_t, 256> room{};
  const std::span<uintptr_t> ours = unwind(caller, room);
  stacks.ours.assign(ours.begin(), ours.end());
  const auto end = room.begin() + backtrace(reinterpret_cast<void**>(room.data()), room.size());
  stacks.reference.assign(std::find(room.begin(), end, caller), end);
}

// A frame of a size that is known only now needs the frame pointer, which the frames inside it must hand on.
[[gnu::noinline]] void descend_with_varying_frames(size_t depth) {
  auto* const bytes = static_cast<volatile char*>(alloca(depth * 1000 + 1));
  const std::string cleaned_up(depth, 'x');  // so that the tables name a personality routine
  depth == 0 ? read_both_stacks() : descend_with_varying_frames(depth - 1);
  bytes[0] = cleaned_up[0];
}

void expect_whole_stacks() {
  const auto through_libc = [] {
    std::array<int, 2> numbers{};
    std::qsort(numbers.data(), numbers.size(), sizeof(int),
               [](const void*, const void*) { return descend_with_varying_frames(5), 0; });
  };
  through_libc();
  EXPECT_GT(stacks.reference.size(), 8U);
  EXPECT_EQ(stacks.ours, stacks.reference);
  std::thread(through_libc).join();
  EXPECT_EQ(stacks.ours, stacks.reference);
}

TEST(Stack, IsWhatLibgccReadsWithTheLoadersLockAndWithout) {
  expect_whole_stacks();
  prepare_to_unwind();
  expect_whole_stacks();
}

TEST(Stack, EndsAtTheFrameOfASignal) {
  const auto before = std::signal(SIGUSR1, [](int) { descend_with_varying_frames(2); });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
  ASSERT_GT(stacks.ours.size(), 3U);
  ASSERT_LT(stacks.ours.size(), stacks.reference.size());
  EXPECT_TRUE(std::equal(stacks.ours.begin(), stacks.ours.end(), stacks.reference.begin()));
}

TEST(Stack, IsTheCallerAloneIfThatIsNotOnIt) {
  std::array<uintptr_t, 64> room{};
  const std::span<uintptr_t> stack = unwind(1, room);
  EXPECT_EQ(std::vector(stack.begin(), stack.end()), std::vector<uintptr_t>{1});
}

}  // namespace
}  // namespace arena::os

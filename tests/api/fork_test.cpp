// New processes, made while other threads allocate.
#include <gtest/gtest.h>
#include <malloc.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <thread>
#include <vector>

#include "support/block.hpp"
#include "support/run.hpp"
#include "support/threads.hpp"

namespace support {
namespace {

TEST(Fork, ThousandsOfChildrenAllocateFreeTheParentsBlocksAndStartThreads) {
  IN_FRESH_PROCESS();
  std::vector<std::pair<void*, size_t>> blocks;
  const auto add_blocks = [&] {
    for (const size_t size : {24, 700, 9000, 200'000}) {
      blocks.emplace_back(malloc(size), std::min<size_t>(size, kKiB));
      fill(blocks.back().first, blocks.back().second, blocks.back().second);
    }
  };
  const auto check_and_free_blocks = [&] {
    bool intact = true;
    for (const auto& [block, size] : blocks) {
      intact &= holds(block, size, size);
      free(block);
    }
    return intact;
  };
  add_blocks();
  std::thread(add_blocks).join();

  const BusyThreads busy(3);
  const auto work = [&] {
    bool thread_worked = false;
    std::thread thread([&] { thread_worked = heap_works(); });
    const bool worked = check_and_free_blocks() && heap_works();
    thread.join();
    return worked && thread_worked;
  };
  // In batches, because on a busy machine each wait costs several time slices.
  for (int batch = 0; batch < 100; ++batch) {
    std::array<pid_t, 20> children{};
    for (pid_t& child : children) child = start_child(work);
    for (const pid_t child : children) ASSERT_EQ(wait_for(child), 0) << "batch " << batch;
  }
  EXPECT_TRUE(check_and_free_blocks());
}

TEST(Fork, AChildFreesTheBlocksOfAThreadThatItDidNotInherit) {
  IN_FRESH_PROCESS();
  std::vector<void*> blocks(50'000);
  for (void*& block : blocks) fill(block = malloc(100), 100, 1);
  const auto work = [&] {
    for (void* block : blocks) free(block);
    malloc_trim(0);
    for (size_t i = 0; i < blocks.size(); ++i) fill(blocks[i] = malloc(100), 100, i);
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (!holds(blocks[i], 100, i)) return false;
    }
    return true;
  };
  std::thread([&] { EXPECT_EQ(in_child(work), 0); }).join();
}

TEST(Fork, SeveralThreadsMayForkAtOnceAndTheirChildrenForkAgain) {
  IN_FRESH_PROCESS();
  const BusyThreads busy(2);
  const auto fork_often = [] {
    for (int round = 0; round < 40; ++round) {
      ASSERT_EQ(in_child([] { return heap_works() && in_child(heap_works) == 0; }), 0);
    }
  };
  const std::array forkers{std::jthread(fork_often), std::jthread(fork_often), std::jthread(fork_often)};
}

int status_of_vforked_true() {
  const pid_t child = vfork();
  if (child == 0) {
    execl("/bin/true", "true", nullptr);
    _exit(127);
  }
  return wait_for(child);
}

TEST(Fork, VforkAndPosixSpawnLeaveTheParentsHeapWhole) {
  IN_FRESH_PROCESS();
  const BusyThreads busy(2);
  std::string name = "true";
  const std::array<char*, 2> arguments{name.data(), nullptr};
  for (int round = 0; round < 50; ++round) {
    ASSERT_EQ(status_of_vforked_true(), 0);
    pid_t child = 0;
    ASSERT_EQ(posix_spawn(&child, "/bin/true", nullptr, nullptr, arguments.data(), environ), 0);
    ASSERT_EQ(wait_for(child), 0);
    ASSERT_TRUE(heap_works());
  }
}

}  // namespace
}  // namespace support

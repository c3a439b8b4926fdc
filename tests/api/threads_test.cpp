// Threads as they start, end and are cancelled.
#include <gtest/gtest.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdlib>
#include <thread>
#include <vector>

#include "api/posix_thread.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"

namespace support {
namespace {

TEST(Threads, BlocksOutliveTheThreadThatAllocatedThem) {
  std::vector<std::pair<void*, size_t>> blocks;
  for (int thread = 0; thread < 4; ++thread) {
    std::thread([&] {
      for (const size_t size : sizes_up_to(100 * kKiB)) {
        blocks.emplace_back(malloc(size), size);
        fill(blocks.back().first, size, blocks.size() - 1);
      }
    }).join();
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    ASSERT_TRUE(holds(blocks[i].first, blocks[i].second, i));
    free(blocks[i].first);
  }
}

TEST(Threads, ThreadLocalDestructorsMayAllocate) {
  static bool worked = false;
  struct Last {
    ~Last() { worked = heap_works(); }
    std::vector<int> held = std::vector<int>(100);
  };
  std::thread([] {
    thread_local Last last;
    opaque(&last);
  }).join();
  EXPECT_TRUE(worked);
}

// The last round comes after every destructor of the allocator's own, so nothing tells it of this use.
TEST(Threads, EveryRoundOfKeyDestructorsMayAllocateAndLosesNoMemory) {
  IN_FRESH_PROCESS();
  constexpr int kThreads = 1500;
  static pthread_key_t key;
  static std::atomic<int> rounds_that_worked = 0;
  pthread_key_create(&key, [](void* block) {
    const int round = *static_cast<int*>(block);
    free(block);
    rounds_that_worked += heap_works() ? 1 : 0;
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(key, new (malloc(sizeof(int))) int(round + 1));
  });
  const auto run_threads = [] {
    for (int i = 0; i < kThreads; ++i) {
      std::thread([] { pthread_setspecific(key, new (malloc(sizeof(int))) int(1)); }).join();
    }
  };
  run_threads();  // fills whatever is kept on purpose, such as the checked library's quarantine
  const size_t before = resident_bytes();
  run_threads();
  EXPECT_EQ(rounds_that_worked, 2 * kThreads * PTHREAD_DESTRUCTOR_ITERATIONS);
  EXPECT_LT(resident_bytes(), before + 3 * kMiB);
}

TEST(Threads, NoAllocationFunctionIsACancellationPoint) {
  static std::atomic<bool> got_through = false;
  const pthread_t thread = start_thread([](void*) -> void* {
    pthread_cancel(pthread_self());
    std::vector<void*> blocks(2000);  // enough to reach the paths that map memory and return it
    for (void*& block : blocks) block = malloc(20 * kKiB);
    for (void* block : blocks) free(block);
    free(realloc(calloc(1, 40 * kMiB), 80 * kMiB));
    got_through = heap_works();
    pthread_testcancel();
    return nullptr;
  });
  EXPECT_EQ(join(thread), PTHREAD_CANCELED);
  EXPECT_TRUE(got_through);
}

TEST(Threads, CancelledThreadsFreeAsTheyUnwindAndLeaveTheHeapWhole) {
  for (int round = 0; round < 100; ++round) {
    const pthread_t thread = start_thread([](void*) -> void* {
      const std::vector<char> freed_while_unwinding(1000);
      while (heap_works()) usleep(10);
      return nullptr;
    });
    usleep(round);
    pthread_cancel(thread);
    ASSERT_EQ(join(thread), PTHREAD_CANCELED);
    ASSERT_TRUE(heap_works());
  }
}

TEST(Threads, TheSmallestStackIsEnough) {
  IN_FRESH_PROCESS();
  static bool worked = false;
  const auto work = [](void*) -> void* {
    std::vector<void*> blocks(2000);
    for (void*& block : blocks) block = malloc(20 * kKiB);
    for (void* block : blocks) free(block);
    free(realloc(malloc(40 * kMiB), 80 * kMiB));
    malloc_trim(0);
    worked = heap_works();
    return nullptr;
  };
  join(start_thread(work, nullptr, PTHREAD_STACK_MIN));
  EXPECT_TRUE(worked);
}

}  // namespace
}  // namespace support

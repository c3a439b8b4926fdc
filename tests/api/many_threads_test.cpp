// Very many threads, at once and in turn.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include <cstdlib>
#include <vector>

#include "api/posix_thread.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"

namespace support {
namespace {

TEST(ManyThreads, TenThousandHoldBlocksAtOnce) {
  constexpr unsigned kThreads = 10'000;
  static pthread_barrier_t all_hold_blocks;
  pthread_barrier_init(&all_hold_blocks, nullptr, kThreads);
  // Returns a block for the main thread to free, or null if one of its own had changed.
  const auto work = [](void*) -> void* {
    const uint64_t tag = pthread_self();
    void* own = malloc(40);
    void* result = malloc(200);
    fill(own, 40, tag);
    fill(result, 200, tag);
    pthread_barrier_wait(&all_hold_blocks);
    const bool intact = holds(own, 40, tag);
    free(own);
    return intact ? result : nullptr;
  };
  std::vector<pthread_t> threads(kThreads);
  for (pthread_t& thread : threads) thread = start_thread(work);
  for (const pthread_t thread : threads) {
    void* result = join(thread);
    ASSERT_TRUE(result != nullptr && holds(result, 200, thread));
    free(result);
  }
}

// Each thread frees the block that the one before left, and leaves one for the next.
void relay(int threads) {
  void* block = nullptr;
  for (int i = 0; i < threads; ++i) {
    const auto work = [](void* previous) {
      free(previous);
      free(malloc(300));
      return malloc(40);
    };
    block = join(start_thread(work, block));
    ASSERT_NE(block, nullptr);
  }
  free(block);
}

TEST(AMillionThreads, InTurnKeepMemoryFlat) {
  // On one CPU a thread starts and ends several times as fast, with no other CPU to wake.
  cpu_set_t one_cpu;
  CPU_ZERO(&one_cpu);
  CPU_SET(sched_getcpu(), &one_cpu);
  sched_setaffinity(0, sizeof one_cpu, &one_cpu);

  relay(10'000);
  const size_t warm = resident_bytes();
  relay(1'000'000);
  EXPECT_LT(resident_bytes(), warm + 4 * kMiB);  // a leak of the smallest block by each would be 15 MiB
}

}  // namespace
}  // namespace support

// The only tests of this suite that do not run on glibc's malloc. Each says why.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <new>
#include <random>

#include "api/refusal.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"

extern "C" {
[[gnu::weak]] void free_sized(void* block, size_t size) noexcept;
[[gnu::weak]] void free_aligned_sized(void* block, size_t alignment, size_t size) noexcept;
}

namespace support {
namespace {

// C23's functions, which glibc 2.36 lacks.
TEST(BeyondGlibc, SizedFreeTakesTheSizeThatWasAskedFor) {
  free_sized(nullptr, 0);
  free_aligned_sized(nullptr, 64, 0);
  for (const size_t size : sizes_up_to(2 * kMiB)) {
    free_sized(malloc(size), size);
    free_sized(calloc(size, 2), 2 * size);
    free_sized(realloc(malloc(size + size / 4), size), size);
    free_aligned_sized(aligned_alloc(256, size), 256, size);
    ASSERT_TRUE(heap_works()) << size;
  }

  const size_t before = address_space_bytes();
  for (int round = 0; round < 1000; ++round) {
    free_sized(malloc(kMiB), kMiB);
    free_aligned_sized(aligned_alloc(256, kMiB), 256, kMiB);
  }
  EXPECT_LT(address_space_bytes(), before + 500 * kMiB);
}

// C17 demands it; glibc 2.36 rounds the alignment up.
TEST(BeyondGlibc, AlignedAllocRefusesAnAlignmentThatIsNoPowerOfTwo) {
  for (const size_t alignment : {0, 3, 24, 5000}) EXPECT_REFUSED(aligned_alloc(opaque(alignment), 48), EINVAL);
}

// posix_memalign(3) says so; glibc sets ENOMEM.
TEST(BeyondGlibc, PosixMemalignLeavesErrnoAlone) {
  void* block = nullptr;
  for (const size_t size : kImpossibleSizes) {
    errno = EDOM;
    EXPECT_EQ(posix_memalign(&block, 64, size), ENOMEM);
    EXPECT_EQ(errno, EDOM);
  }
}

// libstdc++ 12 rounds the size up to the alignment, wraps around, and returns a tiny block.
TEST(BeyondGlibc, AlignedNewOfTheLargestSizeThrows) {
  EXPECT_THROW(opaque(operator new (opaque(SIZE_MAX), std::align_val_t{64})), std::bad_alloc);
}

// The signal finds the thread anywhere in the allocator, and glibc's lists do not always survive that. The table shares
// its slabs with the blocks that are being replaced.
TEST(BeyondGlibc, AnExitHandlerMayFreeATableAfterASignalHandlerHasCalledExit) {
  static std::array<void*, 4000> table;
  for (long run = 0; run < 25; ++run) {
    const auto replace_blocks_until_the_signal = [run]() -> bool {
      for (void*& block : table) block = malloc(900);
      std::atexit([] { std::ranges::for_each(table, free), _exit(0); });
      std::signal(SIGUSR1, [](int) { std::exit(1); });  // NOLINT(bugprone-signal-handler): many programs do
      sigevent event{};
      event.sigev_notify = SIGEV_SIGNAL;
      event.sigev_signo = SIGUSR1;
      timer_t timer{};
      const itimerspec delay{{}, {0, 1'000'000 + 13'000 * run}};
      if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &delay, nullptr) != 0)
        return false;
      std::array<void*, 1000> blocks{};
      for (std::minstd_rand random(1);;) {
        void*& block = blocks[random() % blocks.size()];
        free(block);
        block = malloc(800 + random() % 200);
      }
    };
    ASSERT_EQ(in_child(replace_blocks_until_the_signal), 0) << run;
  }
}

}  // namespace
}  // namespace support

// What each thread costs in memory when it holds almost nothing.
#include <array>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kFullBlocks = 5;

// 16, 40, 64, 200 and 512 bytes: each in a size class of its own.
std::size_t size_of(std::size_t block) {
  constexpr std::array<std::size_t, kFullBlocks> kSizes{16, 40, 64, 200, 512};
  return kSizes[block % kSizes.size()];
}

}  // namespace

Description describe() {
  return {.summary = "Each thread holds five small blocks of different sizes, and sleeps.", .default_threads = 1000};
}

void run(const Options& options) {
  const std::size_t held = options.scaled(kFullBlocks);
  std::vector<unsigned char*> blocks(options.threads * held);
  Semaphore holding;
  Semaphore measured;
  run_threads(options.threads + 1, [&](std::size_t index) {
    if (index == options.threads) {
      holding.acquire(options.threads);
      report("resident_bytes", resident_bytes());
      measured.release(options.threads);
      return;
    }
    const auto mark = static_cast<unsigned char>(index);
    unsigned char** mine = &blocks[index * held];
    for (std::size_t i = 0; i < held; ++i) {
      mine[i] = allocate(size_of(i));
      touch(mine[i], size_of(i), mark);
    }
    holding.release();
    measured.acquire();
    for (std::size_t i = 0; i < held; ++i) {
      check_ends(mine[i], size_of(i), mark);
      std::free(mine[i]);
    }
  });
}

}  // namespace workload

// Memory stranded in a thread or in a size class.
#include "common/chain.hpp"
#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kTurnsPerThread = 2;

// Four ranges that share no size: from 64 to 127 bytes, up to from 512 to 1,023.
SizeRange sizes_of(std::size_t thread) {
  const std::size_t low = std::size_t{64} << thread % 4;
  return {low, 2 * low};
}

// Returns the number of calls made.
std::size_t run_phase(std::size_t bytes, SizeRange sizes, Random random) {
  const Chain chain = build_chain(bytes, sizes, random);
  report_live_bytes(chain.bytes);
  free_chain(chain);
  report_live_bytes(0);
  return 2 * chain.blocks;
}

}  // namespace

Description describe() {
  return {.summary = "The threads take turns to build and free 512 MiB, each with its own sizes. All stay alive.",
          .default_threads = 4,
          .forms = {"all", "one"}};
}

void run(const Options& options) {
  const std::size_t bytes = options.scaled(512 * kMiB);
  const std::size_t threads = options.threads;
  const std::size_t phases = options.form == "one" ? 1 : kTurnsPerThread * threads;
  std::vector<Semaphore> turns(threads);
  Semaphore finished;
  std::size_t calls = 0;  // guarded by the turns

  report_live_bytes(0);
  const auto start = Clock::now();
  turns[0].release();
  run_threads(threads, [&](std::size_t index) {
    for (std::size_t phase = index; phase < phases; phase += threads) {
      turns[index].acquire();
      calls += run_phase(bytes, sizes_of(index), Random(phase));
      phase + 1 < phases ? turns[(index + 1) % threads].release() : finished.release(threads);
    }
    finished.acquire();
  });
  report_calls(calls, start);
  report("peak_live_bytes", bytes);
}

}  // namespace workload

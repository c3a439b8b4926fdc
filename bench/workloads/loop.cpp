// The cost of the fast path, and of any lock on it.
#include "common/workload.hpp"

namespace workload {

Description describe() {
  return {.summary = "Each thread allocates a small block and frees it at once, 10,000,000 times.",
          .default_threads = 32,
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t iterations = options.dry_run ? 0 : options.scaled(10'000'000);
  const auto start = Clock::now();
  run_threads(options.threads, [iterations](std::size_t /*index*/) {
    for (std::size_t i = 0, end = iterations; i < end; ++i) std::free(allocate(8 * (i % 64 + 1)));
  });
  report_calls(2 * iterations * options.threads, start);
}

}  // namespace workload

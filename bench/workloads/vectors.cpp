// new and sized delete, and how they scale.
#include <vector>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr int kPushes = 10;
constexpr std::size_t kCallsPerVector = 10;  // a new and a delete for each of the capacities 1, 2, 4, 8 and 16

void build_vectors(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<int> values;
    for (int value = 0; value < kPushes; ++value) {
      values.push_back(value);  // NOLINT(performance-inefficient-vector-operation): the growth is the workload
      escape(values.data());
    }
    check_contents(values.front() == 0 && values.back() == kPushes - 1);
  }
}

}  // namespace

Description describe() {
  return {.summary = "The threads share 10,000,000 iterations; each builds a vector of ten ints and destroys it.",
          .default_threads = 8,
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t vectors = options.dry_run ? 0 : options.scaled(10'000'000);
  const auto start = Clock::now();
  run_threads(options.threads, [&](std::size_t index) { build_vectors(share(vectors, index, options.threads)); });
  report_calls(vectors * kCallsPerVector, start);
}

}  // namespace workload

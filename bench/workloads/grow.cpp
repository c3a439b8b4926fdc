// Copying against remapping in realloc.
#include <algorithm>
#include <array>
#include <atomic>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kBuffers = 2;  // grown in turn, so that neither is always the last thing in the heap
constexpr std::size_t kFinalBytes = 256 * kMiB;
constexpr std::size_t kFullRounds = 8;
constexpr std::size_t kSmallStepDivisor = 32;
constexpr std::size_t kLeastStep = 16;

// Returns the number of calls made.
std::size_t grow_buffers(std::size_t final_bytes, std::size_t step_divisor) {
  std::array<unsigned char*, kBuffers> buffers{};
  std::size_t steps = 0;
  for (std::size_t bytes = 0; bytes < final_bytes; ++steps) {
    const std::size_t grown = std::min(final_bytes, bytes + std::max(kLeastStep, bytes / step_divisor));
    unsigned char mark = 0;
    for (unsigned char*& buffer : buffers) {
      ++mark;
      auto* moved = static_cast<unsigned char*>(std::realloc(buffer, grown));
      check(moved != nullptr, "out of memory");
      buffer = moved;
      if (bytes > 0) check_ends(buffer, bytes, mark);
      touch(buffer + bytes, grown - bytes, mark);
      escape(buffer);
    }
    bytes = grown;
  }
  for (unsigned char* buffer : buffers) std::free(buffer);
  return (steps + 1) * kBuffers;
}

}  // namespace

Description describe() {
  return {.summary = "8 rounds: two buffers grow by realloc from 16 bytes to 256 MiB, by doubling or by 1/32 a step.",
          .forms = {"doubling", "steps"}};
}

void run(const Options& options) {
  const std::size_t total = options.scaled(kFullRounds * kFinalBytes);
  const std::size_t step_divisor = options.form == "steps" ? kSmallStepDivisor : 1;
  std::atomic<std::size_t> calls = 0;
  const auto start = Clock::now();
  run_threads(options.threads, [&](std::size_t index) {
    for (std::size_t left = share(total, index, options.threads); left > 0; left -= std::min(left, kFinalBytes)) {
      calls += grow_buffers(std::min(left, kFinalBytes), step_divisor);
    }
  });
  report_calls(calls, start);
}

}  // namespace workload

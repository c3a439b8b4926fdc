#include "spans/evidence.hpp"

#include <utility>

#include "os/memory.hpp"
#include "spans/contents.hpp"

namespace arena::evidence {
namespace {

// Of such blocks, glibc's headers touch four pages in five.
constexpr size_t kLargestDense = 5 * kKiB;

// The first limit, unless one block is larger. It is what a program wastes that turns to sparse use after one job.
constexpr size_t kFirstLimit = 8 * kMiB;

// The limit grows by this factor in a cycle. With less, a program would take more cycles to get all its pages huge.
constexpr size_t kGrowth = 4;

// In bytes. Threads that race may pass the limit by a span each, or lose some of its growth.
struct Trial {
  Sum expected;
  Relaxed<size_t> limit;
};

// For each doubling of the size, and apart for calloc.
constinit std::array<Trial, 2 * os::kAddressBits> trials{};

// 0 for blocks that need none.
uint8_t trial_for(const spans::Request& request) {
  if (request.block_bytes <= kLargestDense) return 0;
  return static_cast<uint8_t>(2 * highest_bit(request.block_bytes) + (request.is_zeroed ? 1 : 0));
}

}  // namespace

bool will_be_filled(const spans::Request& request) {
  const uint8_t number = trial_for(request);
  return !request.is_tentative && (number == 0 || trials[number].expected + request.bytes <= trials[number].limit);
}

void begin_trial(Span& span, const spans::Request& request, bool is_expected_to_fill) {
  span.trial = trial_for(request);
  span.is_expected_to_fill = is_expected_to_fill && span.trial != 0;
  if (span.is_expected_to_fill) trials[span.trial].expected.add(span.range.bytes);
}

void end_trial(Span& span, Range data) {
  if (span.trial == 0) return;
  Trial& trial = trials[std::exchange(span.trial, 0)];
  const size_t bytes = span.range.bytes;
  const size_t expected = trial.expected;
  const size_t limit = trial.limit;
  size_t raised = std::max(std::min(limit + bytes, kFirstLimit), bytes);
  if (span.is_expected_to_fill) {
    trial.expected.subtract(bytes);
    raised = std::min(limit + (kGrowth - 1) * bytes, kGrowth * expected);
  }
  if (!data.empty()) trial.limit = contents::looks_filled(data) ? std::max(limit, raised) : 0;
}

void forget() {
  for (Trial& trial : trials) {
    if (trial.limit != 0) trial.limit = 0;  // an untouched page stays out of memory
  }
}

}  // namespace arena::evidence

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
struct Trust {
  Sum given;  // spans in use that got huge pages before they proved filled
  Relaxed<size_t> limit;
};

// For each doubling of the size, and apart for calloc. Span::trial is an index here, or 0.
constinit std::array<Trust, 2 * os::kAddressBits> trials{};

uint8_t trial_for(const spans::Request& request) {
  if (request.block_bytes <= kLargestDense) return 0;
  return static_cast<uint8_t>(2 * highest_bit(request.block_bytes) + (request.is_zeroed ? 1 : 0));
}

// A span on base pages earns only the first limit. A trusted one multiplies it, though only the part that is in use, so
// that a long run of cycles does not heap it up.
size_t limit_after_filled(const Trust& trust, const Span& span) {
  const size_t bytes = span.range.bytes;
  const size_t earned = span.is_trusted ? std::min(trust.limit + (kGrowth - 1) * bytes, kGrowth * trust.given)
                                        : std::max(std::min(trust.limit + bytes, kFirstLimit), bytes);
  return std::max<size_t>(trust.limit, earned);
}

}  // namespace

bool will_be_filled(const spans::Request& request) {
  const uint8_t number = trial_for(request);
  return !request.is_tentative && (number == 0 || trials[number].given + request.bytes <= trials[number].limit);
}

void begin_trial(Span& span, const spans::Request& request, bool is_trusted) {
  span.trial = trial_for(request);
  span.is_trusted = is_trusted && span.trial != 0;
  if (span.is_trusted) trials[span.trial].given.add(span.range.bytes);
}

void end_trial(Span& span, Range data) {
  if (span.trial == 0) return;
  Trust& trust = trials[span.trial];
  trust.limit = contents::looks_filled(data) ? limit_after_filled(trust, span) : 0;
  cancel_trial(span);
}

void cancel_trial(Span& span) {
  const uint8_t number = std::exchange(span.trial, 0);
  if (number != 0 && span.is_trusted) trials[number].given.subtract(span.range.bytes);
}

void forget() {
  for (Trust& trust : trials) {
    if (trust.limit != 0) trust.limit = 0;  // an untouched page stays out of memory
  }
}

}  // namespace arena::evidence

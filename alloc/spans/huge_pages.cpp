#include "spans/huge_pages.hpp"

#include <cstring>
#include <utility>

#include "settings/settings.hpp"
#include "spans/granule_bits.hpp"

namespace arena::huge_pages {
namespace {

// Of such blocks, glibc's headers touch four pages in five.
constexpr size_t kLargestDense = 5 * kKiB;

// What blocks that never had huge pages can earn, and so what a program wastes that turns to sparse use after one job.
constexpr size_t kFirstEvidence = 8 * kMiB;

// With less, a program that works in cycles would take more of them to get all its pages huge.
constexpr size_t kReturnOnStake = 3;

// In bytes. Threads that race may take the same ones, and a figure then wraps below zero until it is earned again.
struct Trial {
  Sum evidence;
  Sum at_stake;  // in spans that spent some, and have not been judged
};

// For each half of each doubling of the size, and apart for calloc.
constinit std::array<Trial, 4 * os::kAddressBits> trials{};

size_t at_least_zero(size_t bytes) { return static_cast<ptrdiff_t>(bytes) < 0 ? 0 : bytes; }

bool is_huge(uintptr_t chunk) {
  return page_map::window_of(chunk) != nullptr && granule_bits::any(granule_bits::kHuge, {chunk, kChunk});
}

}  // namespace

// With larger base pages a huge page is 32 or 512 MiB, too coarse for this policy.
bool are_allowed() { return settings.huge_pages && !terms.is_tight && os::page_size() == kPageUnit; }

uint8_t trial_for(const spans::Request& request) {
  if (request.block_bytes <= kLargestDense) return 0;
  const size_t doubling = highest_bit(request.block_bytes);
  return static_cast<uint8_t>(4 * doubling + (request.block_bytes >> (doubling - 1)) % 2 * 2 +
                              (request.is_zeroed ? 1 : 0));
}

bool spend_evidence(Span& span, uint8_t number, size_t bytes) {
  if (number == 0) return true;
  Trial& trial = trials[number];
  if (at_least_zero(trial.evidence) < bytes) return false;
  trial.evidence.subtract(bytes);
  if (span.trial != 0) trial.at_stake.add(bytes), span.is_staked = true;
  return true;
}

void judge(Span& span, Range data) {
  const uint8_t number = std::exchange(span.trial, 0);
  if (number == 0 || !are_allowed()) return;
  Trial& trial = trials[number];
  const size_t bytes = span.range.bytes;
  const size_t evidence = at_least_zero(trial.evidence);
  size_t most = std::min<size_t>(evidence + kReturnOnStake * bytes, account.peak_used);
  if (span.is_staked) {
    trial.at_stake.subtract(std::min(at_least_zero(trial.at_stake), bytes));
  } else if (at_least_zero(trial.at_stake) > kFirstEvidence || (span.was_written && evidence >= bytes)) {
    return;
  } else {
    most = std::min(evidence + bytes, std::max({evidence, kFirstEvidence, bytes}));
  }
  looks_filled(data) ? trial.evidence.add(most - evidence) : trial.evidence.take();
}

void forget_evidence() {
  for (Trial& trial : trials) trial.evidence.take(), trial.at_stake.take();
}

// Each look at a page that was never touched is a page fault, so the first such page ends them.
bool looks_filled(Range data) {
  constexpr size_t kLooks = 8;
  const size_t pages = data.bytes / kPageUnit;
  for (size_t look = 1; look <= std::min(kLooks, pages); ++look) {
    const size_t page = ((look * kGoldenRatio) >> 48) * pages >> 16;  // evenly spread, and in step with no stride
    if (!holds_data({data.start + page * kPageUnit, kPageUnit})) return false;
  }
  return pages != 0;
}

bool holds_data(Range range) {
  const auto* bytes = pointer_to<const unsigned char>(range.start);
  return !range.empty() && (bytes[0] != 0 || std::memcmp(bytes, bytes + 1, range.bytes - 1) != 0);
}

// The bits are set after the call here and cleared before it below, so that a race leaves no huge chunk unmarked.
bool request(Range chunks) {
  if (!os::prefer(chunks, os::PageKind::kHuge)) return false;
  granule_bits::set(granule_bits::kHuge, chunks);
  return true;
}

// All huge chunks next to one another go at once. Advice splits a mapping, and chunk by chunk there would be too many.
void withdraw(Range range) {
  const Range chunks = range.outer(kChunk);
  for (uintptr_t chunk = chunks.start; chunk < chunks.end(); chunk += kChunk) {
    if (!is_huge(chunk)) continue;
    uintptr_t start = chunk;
    uintptr_t end = chunk + kChunk;
    while (is_huge(start - kChunk)) start -= kChunk;
    while (is_huge(end)) end += kChunk;
    granule_bits::clear(granule_bits::kHuge, Range::between(start, end));
    os::prefer(Range::between(start, end), os::PageKind::kBase);
  }
}

}  // namespace arena::huge_pages

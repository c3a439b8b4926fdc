#include "spans/huge_pages.hpp"

#include <algorithm>

#include "settings/settings.hpp"
#include "spans/marks.hpp"

namespace arena {
namespace {

// A grant of credit is this multiple of the evidence, and twice all the grants before it, up to a cap. Larger ones mean
// fewer probes, each as dear as 20 MiB of huge pages, and more waste when a program turns from dense to sparse.
constexpr size_t kGrantPerEvidence = 8;
constexpr size_t kLeastEvidence = kChunk / kGrantPerEvidence;
constexpr size_t kMostGrant = 256 * kMiB;

// The next probe is laid while this much credit is left, so that the program has time to touch it.
constexpr size_t kLead = 32 * kMiB;

bool is_most_of(size_t part, size_t whole) { return part >= whole / 3 * 2; }

bool is_huge(uintptr_t chunk) {
  return page_map::leaf_of(chunk) != nullptr && marks::any(marks::kHuge, {chunk, kChunk});
}

}  // namespace

// With larger base pages a huge page is 32 or 512 MiB, too coarse for this policy.
bool huge_pages_allowed() { return settings.huge_pages && os::page_size() == 4 * kKiB; }

bool is_dense(Range range) { return is_most_of(os::resident_bytes(range), range.bytes); }

Range HugePages::offer(Range chunks, Range span, size_t heap_bytes) {
  if (!huge_pages_allowed()) return {};
  const auto is_low = [&] { return credit_ < chunks.bytes + kLead; };
  if (heap_bytes >= kHugePageThreshold && is_low()) judge_probes();
  if (credit_ == 0) earned_ = 0;
  if (is_low() && (credit_ < chunks.bytes || probes_.front().empty())) {
    std::shift_right(probes_.begin(), probes_.end(), 1);
    probes_.front() = span.overlap({chunks.start, kChunk});
    chunks = Range::between(chunks.start + kChunk, chunks.end());
  }

  chunks.bytes = is_generous(heap_bytes) ? std::min(chunks.bytes, credit_) : 0;
  if (chunks.empty()) return {};
  if (!os::prefer(chunks, os::PageKind::kHuge)) {
    credit_ = 0;
    return {};
  }
  credit_ -= chunks.bytes;
  marks::set(marks::kHuge, chunks);
  return chunks;
}

// Neighbours share a huge page, so they are judged together.
void HugePages::note_use(Range span) {
  for (Range& probe : probes_) {
    const Range added = span.overlap(probe.outer(kChunk));
    if (!added.empty()) probe = Range::between(std::min(probe.start, added.start), std::max(probe.end(), added.end()));
  }
}

// A probe that is not touched at all says nothing: a huge page would not be there either.
void HugePages::judge_probes() {
  size_t resident = 0;
  size_t touched = 0;
  for (const Range probe : probes_) {
    const size_t bytes = probe.empty() ? 0 : os::resident_bytes(probe);
    resident += bytes;
    touched += bytes == 0 ? 0 : probe.bytes;
  }
  if (resident < kLeastEvidence || !is_most_of(resident, touched)) return;
  const size_t grant = align_down(std::min(kGrantPerEvidence * resident + 2 * earned_, kMostGrant), kChunk);
  credit_ += grant;
  earned_ += grant;
  probes_ = {};
}

// The whole run of huge chunks goes at once. Advice splits a mapping, and chunk by chunk there would be too many.
void HugePages::withdraw(Range range) {
  Range chunks = range.outer(kChunk);
  if (!marks::any(marks::kHuge, chunks)) return;
  for (uintptr_t chunk = chunks.start; chunk < chunks.end(); chunk += kChunk) {
    if (!is_huge(chunk)) continue;
    uintptr_t start = chunk;
    uintptr_t end = chunk + kChunk;
    while (is_huge(start - kChunk)) start -= kChunk;
    while (is_huge(end)) end += kChunk;
    os::prefer(Range::between(start, end), os::PageKind::kSmall);
    marks::clear(marks::kHuge, Range::between(start, end));
  }
}

}  // namespace arena

#include "spans/huge_pages.hpp"

#include "settings/settings.hpp"
#include "spans/marks.hpp"

namespace arena {
namespace {

// Many threads and size classes fill a chunk slowly, so a probe gets this many looks before another takes its place.
constexpr size_t kMostLooks = 8;

bool is_huge(uintptr_t chunk) {
  return page_map::leaf_of(chunk) != nullptr && marks::any(marks::kHuge, {chunk, kChunk});
}

}  // namespace

// With larger base pages a huge page is 32 or 512 MiB, too coarse for this policy.
bool huge_pages_allowed() { return settings.huge_pages && os::page_size() == 4 * kKiB; }

bool is_dense(Range range) { return os::resident_bytes(range) >= range.bytes / 4 * 3; }

Range HugePages::offer(Range chunks, size_t heap_bytes, Credit credit) {
  if (!huge_pages_allowed() || heap_bytes < kHugePageThreshold / 2) return {};
  const bool is_large = heap_bytes >= kHugePageThreshold;
  if (is_large && credit_ < chunks.bytes && !probe_.empty()) judge_probe(credit);
  if (probe_.empty()) {
    probe_ = {chunks.start, kChunk};
    chunks = Range::between(probe_.end(), chunks.end());
  }

  chunks.bytes = is_large ? std::min(chunks.bytes, credit_) : 0;
  if (chunks.empty() || !os::prefer(chunks, os::PageKind::kHuge)) return {};
  credit_ -= chunks.bytes;
  marks::set(marks::kHuge, chunks);
  return chunks;
}

void HugePages::judge_probe(Credit credit) {
  if (is_dense(probe_)) {
    credit_ = last_credit_ = std::clamp(2 * last_credit_, credit.first, credit.most);
  } else {
    last_credit_ = 0;
    if (++failed_looks_ < kMostLooks) return;
  }
  probe_ = {};
  failed_looks_ = 0;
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

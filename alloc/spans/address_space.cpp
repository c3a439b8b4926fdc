#include "spans/address_space.hpp"

#include "spans/account.hpp"
#include "spans/bookkeeping.hpp"
#include "spans/huge_pages.hpp"
#include "spans/limits.hpp"
#include "spans/page_map.hpp"

namespace arena::spans {
namespace {

// A shard starts small, for the limit on locked memory. Then it grows by half its size, up to the largest step: larger
// ones save system calls and take address space.
constexpr size_t kFirstStep = 512 * kKiB;
constexpr size_t kLargestStep = 64 * kMiB;
constexpr size_t kLargestPage = 64 * kKiB;

// Linux often aligns a mapping unasked, since it puts it right below the last.
Range map_aligned(size_t bytes, size_t alignment) {
  Range mapping{os::map(bytes), bytes};
  if (mapping.start % alignment == 0) return mapping.start == 0 ? Range{} : mapping;
  os::unmap(mapping);
  mapping = {os::map(bytes + alignment), bytes + alignment};
  if (mapping.start == 0) return {};
  const Range aligned{align_down(mapping.end(), alignment) - bytes, bytes};
  os::unmap(Range::between(mapping.start, aligned.start));
  os::unmap(Range::between(aligned.end(), mapping.end()));
  return aligned;
}

// Under a limit on address space, the steps get shorter.
Range map_chunks(size_t bytes, size_t mapped) {
  for (size_t step = std::min(mapped / 2, kLargestStep);; step /= 2) {
    const Range range = map_aligned(align_up(std::max(bytes, step), kChunk), kChunk);
    if (!range.empty() || step / 2 <= std::max(bytes, kChunk)) return range;
  }
}

}  // namespace

Range map_more(size_t bytes, size_t mapped) {
  Range range;
  if (mapped == 0 && bytes <= kFirstStep && limits.huge_for != HugeFor::kEverything) {
    // Spare bytes to round to granules, which takes fewer system calls at the start than trimming.
    const Range mapping{os::map(kFirstStep + kLargestPage), kFirstStep + kLargestPage};
    if (mapping.start != 0) range = mapping.inner(kGranule);
  } else {
    range = map_chunks(bytes, mapped);
  }
  if (range.empty()) range = map_aligned(align_up(bytes, kLargestPage), kLargestPage);
  if (range.empty()) return {};
  if (!page_map::cover(range)) {
    os::unmap(range);
    return {};
  }

  // Part of a chunk could share a huge page with another mapping, where the system's mode is `always`.
  if (range.inner(kChunk).bytes == range.bytes) {
    huge_pages::note_allowed(range);
  } else {
    os::prefer(range, os::PageKind::kBase);
  }

  // Under mlockall a later mapping would be a page fault. Flags and records take a fourteenth of the smallest slabs.
  if (limits.keeps_pages) bookkeeping::reserve((account.mapped + range.bytes) / 14 + kFirstStep);
  return range;
}

}  // namespace arena::spans

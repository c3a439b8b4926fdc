// Blocks in mappings of their own: the very large, and those that realloc has grown, which mremap can then move.
//
// Such a span is aligned to pages and not to granules, and the page map knows only its first granule. No other span
// starts in that one, since these are far longer than a granule and all others are made of whole granules.
#include "spans/marks.hpp"
#include "spans/state.hpp"

namespace arena::spans {
namespace {

// A block's last huge page may be mostly unused, which has to be a small share of it.
constexpr size_t kLeastForHugePages = 8 * kMiB;

// A block that was filled so far, and grows by no more than a few times that, will be filled again.
os::PageKind pages_for_growth(Range data, size_t bytes) {
  if (!huge_pages_allowed() || bytes < kLeastForHugePages || bytes / 4 > data.bytes) return os::PageKind::kSmall;
  const Range sample = data.overlap({data.start + data.bytes / 2, kChunk}).inner(os::page_size());
  return is_dense(sample) ? os::PageKind::kHuge : os::PageKind::kSmall;
}

// A mapping never reuses free pages, so those that no reuse has earned go back before it adds to the peak.
void make_way() { state.reserve.note_returned(return_down_to(state.reserve.proven())); }

}  // namespace

size_t least_mapping() {
  constexpr size_t kFloor = 4 * kMiB;  // lower, it would save copies and cost system calls
  constexpr size_t kMostMappings = 1024;
  return std::max(kFloor, state.mapped_bytes.load(kRelaxed) / kMostMappings);
}

Span* map(size_t bytes) {
  const Range range{os::map(bytes), bytes};
  if (range.start == 0) return nullptr;
  os::prefer(range, os::PageKind::kSmall);

  const os::Guard guard(state.lock);
  Span* span = page_map::cover({range.start, 1}) ? state.free.new_span(range, SpanKind::kMapped) : nullptr;
  if (span == nullptr) {
    os::unmap(range);
    return nullptr;
  }
  page_map::set_span(range.start, *span);
  state.mapped_bytes.fetch_add(bytes, kRelaxed);
  make_way();
  return span;
}

bool remap(Span& span, size_t bytes, size_t used) {
  const Range old = span.range;
  if (old.inner(os::page_size()).bytes != old.bytes) return false;
  const os::PageKind pages = pages_for_growth({old.start, used}, bytes);

  // The lock stays held over the call: from then on another thread may map the old addresses.
  const os::Guard guard(state.lock);
  if (!page_map::prepare_to_cover()) return false;
  const bool was_large = span.is(SpanKind::kLarge);
  if (was_large) HugePages::withdraw(old);  // which also joins the mappings that the advice had split
  const Range range{os::remap(old, bytes), bytes};
  if (range.start == 0) return false;

  if (was_large) marks::clear(marks::kWritten, old);
  span.range = range;
  span.kind.store(SpanKind::kMapped, kRelaxed);
  page_map::cover({range.start, 1});
  page_map::set_span(range.start, span);
  state.mapped_bytes.fetch_add(bytes - old.bytes, kRelaxed);
  if (bytes > old.bytes) {
    os::prefer(range, pages);
    make_way();
  }
  return true;
}

// One of a size that is worth reusing joins the free spans, less the ends that are not whole granules.
void unmap(Span& span) {
  const Range range = span.range;
  Range kept = range.bytes <= kLargestSpan ? range.inner(kGranule) : Range{};
  if (!kept.empty()) os::prefer(range, os::PageKind::kSmall);
  {
    const os::Guard guard(state.lock);
    if (!kept.empty() && page_map::cover(kept)) {
      span.range = kept;
      insert_used(span);
    } else {
      kept = {range.start, 0};
      state.free.drop_span(span);
    }
    state.mapped_bytes.fetch_sub(range.bytes - kept.bytes, kRelaxed);
    state.returned_bytes.fetch_add(range.bytes - kept.bytes, kRelaxed);
    enforce_reserve();
  }
  for (const Range end : {Range::between(range.start, kept.start), Range::between(kept.end(), range.end())}) {
    if (!os::unmap(end)) os::discard(end);  // unmapping fails when it would split a mapping past vm.max_map_count
  }
}

}  // namespace arena::spans

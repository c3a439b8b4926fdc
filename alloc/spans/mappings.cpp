// Spans in mappings of their own: for the very large blocks, and for those that realloc grows, which mremap can move.
//
// Such a span is aligned to pages and not to granules, and the page map knows only its first granule. No other span
// starts in that one, since these are longer than a granule and all others are made of whole granules.
#include "spans/granule_bits.hpp"
#include "spans/shard.hpp"

namespace arena::spans {
namespace {

// A block's last huge page may be mostly unused, which has to be a small share of it.
constexpr size_t kLeastHugeMapping = 8 * kMiB;

// `bytes` may be negated.
void count_mapping(size_t bytes) {
  account.mapped.add(bytes);
  account.mapping_bytes.add(bytes);
  account.note_used(bytes);
}

}  // namespace

Span* map(size_t shard_index, size_t bytes) {
  const Range range{os::map(bytes), bytes};
  if (range.start == 0) return nullptr;
  os::prefer(range, os::PageKind::kBase);
  if (page_map::cover({range.start, 1})) {
    shards_in_use.raise_to(shard_index + 1);
    Shard& shard = shards[shard_index];
    const os::Guard guard(shard.lock);
    if (shard.stock_records()) {
      Span& span = shard.records.take(range);
      span.trial = 0;
      page_map::set_span(range.start, span);
      account.mappings.add(1);
      count_mapping(bytes);
      return &span;
    }
  }
  os::unmap(range);
  return nullptr;
}

bool remap(Span& span, size_t bytes, bool will_be_filled) {
  const Range old = span.range;
  page_map::Provision provision;
  if (!provision || old.inner(os::page_size()).bytes != old.bytes) return false;

  // From the call on, another thread may map the old addresses, and must find no bit set for them.
  const bool leaves_shard = !span.is(SpanKind::kMapped);
  if (leaves_shard) {
    huge_pages::withdraw(old);  // which also joins the mappings that the advice had split
    granule_bits::clear(granule_bits::kWritten, old);
  }
  const Range range{os::remap(old, bytes), bytes};
  if (range.start == 0) return false;
  provision.cover(range.start);
  if (bytes > old.bytes) {
    const bool is_huge = will_be_filled && bytes >= kLeastHugeMapping && huge_pages::are_allowed();
    os::prefer(range, is_huge ? os::PageKind::kHuge : os::PageKind::kBase);
    account.fetched.add(bytes - old.bytes);
  }

  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  if (leaves_shard) {
    shard.mapped -= old.bytes;
    account.mappings.add(1);
    account.mapping_bytes.add(old.bytes);
  }
  count_mapping(bytes - old.bytes);
  span.range = range;
  span.trial = 0;
  span.kind.store(SpanKind::kMapped, kRelaxed);
  page_map::set_span(range.start, span);
  return true;
}

void unmap(Span& span, Remains remains) {
  const Range range = span.range;
  Range kept = range.inner(std::max(kGranule, os::page_size()));
  if (remains == Remains::kUnmapped || kept.empty() || !page_map::cover(kept)) kept = {range.start, 0};
  if (!kept.empty()) os::prefer(range, os::PageKind::kBase);

  account.mappings.subtract(1);
  account.mapping_bytes.subtract(kept.bytes);
  account.returned.add(range.bytes - kept.bytes);
  count_mapping(kept.bytes - range.bytes);
  {
    Shard& shard = shards[span.shard];
    const os::Guard guard(shard.lock);
    shard.mapped += kept.bytes;
    span.range = kept;
    kept.empty() ? shard.records.give(span) : shard.insert_used(span);
  }
  for (const Range end : {Range::between(range.start, kept.start), Range::between(kept.end(), range.end())}) {
    if (!os::unmap(end)) os::discard(end);  // unmapping fails when it would split a mapping past vm.max_map_count
  }
}

}  // namespace arena::spans

// Spans in mappings of their own: for the very large blocks, and for those that realloc grows, which mremap can move.
//
// Such a span is aligned to pages and not to granules, and the page map knows only its first granule. No other span
// starts in that one, since these are longer than a granule and all others are made of whole granules.
#include "spans/contents.hpp"
#include "spans/evidence.hpp"
#include "spans/huge_pages.hpp"
#include "spans/limits.hpp"
#include "spans/page_map.hpp"
#include "spans/shard.hpp"

namespace arena::spans {
namespace {

// A block's last huge page may be mostly unused, which has to be a small share of it.
constexpr size_t kLeastHugeMapping = 8 * kMiB;

// Sums wrap around, so a negated `bytes` subtracts.
void count_mapping(size_t bytes) {
  account.mapped.add(bytes);
  account.mapping_bytes.add(bytes);
  account.note_used(bytes);
}

// Without advice, it follows the system's mode.
void advise(Range range, bool will_be_filled) {
  const HugeFor huge_for = limits.huge_for;
  if (huge_for == HugeFor::kNothing) {
    os::prefer(range, os::PageKind::kBase);
  } else if (huge_for == HugeFor::kEverything || (will_be_filled && range.bytes >= kLeastHugeMapping)) {
    os::prefer(range, os::PageKind::kHuge);
  }
}

// mremap grows only one of the kernel's mappings, and advice or locks split those. Giving all of the range one advice
// often lets the kernel merge them. Else the pages are copied, and each chunk is returned as soon as it has been.
uintptr_t move_pages(Range old, size_t bytes, bool will_be_filled) {
  uintptr_t start = os::remap(old, bytes);
  if (start == 0 && bytes > old.bytes && os::prefer(old, os::PageKind::kBase)) start = os::remap(old, bytes);
  if (start == 0 && bytes > old.bytes && (start = os::map(bytes)) != 0) {
    advise({start, bytes}, will_be_filled);
    for (size_t done = 0; done < old.bytes; done += kChunk) {
      const Range part = old.overlap({old.start + done, kChunk});
      contents::copy(start + done, part, contents::Target::kZero);
      os::discard(part);
    }
    os::unmap(old);
  } else if (start != 0 && bytes > old.bytes) {
    advise({start, bytes}, will_be_filled);
  }
  return start;
}

}  // namespace

Span* map(size_t shard_index, size_t bytes, Need need) {
  if (limits.keeps_mappings || (need == Need::kToSave && limits.keeps_pages)) return nullptr;
  const Range range{os::map(bytes), bytes};
  if (range.start == 0) return nullptr;
  advise(range, false);
  if (page_map::cover({range.start, 1})) {
    shards_in_use.raise_to(shard_index + 1);
    Shard& shard = shards[shard_index];
    const os::Guard guard(shard.lock);
    if (shard.stock_records()) {
      Span& span = shard.records.take(range);
      span.trial = 0;
      page_map::set_edge(span, page_map::Edge::kStart);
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
  if (limits.keeps_mappings || bytes < limits.least_mapping) return false;
  page_map::Provision provision;
  if (!provision || old.inner(os::page_size()).bytes != old.bytes) return false;

  // From the call on, another thread may map the old addresses, and must find no bit set for them.
  const bool leaves_shard = !span.is(SpanKind::kMapped);
  if (leaves_shard) {
    evidence::cancel_trial(span);
    huge_pages::disown(old);
  }
  const Range range{move_pages(old, bytes, will_be_filled), bytes};
  if (range.start == 0) return false;
  provision.cover(range.start);
  account.fetched.add(subtract_or_zero(bytes, old.bytes));

  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  if (leaves_shard) {
    shard.mapped -= old.bytes;
    account.mappings.add(1);
    account.mapping_bytes.add(old.bytes);
  }
  count_mapping(bytes - old.bytes);
  span.range = range;
  span.kind.store(SpanKind::kMapped, kRelaxed);
  page_map::set_edge(span, page_map::Edge::kStart);
  if (leaves_shard) shard.unmap_islands_beside(old);
  return true;
}

void unmap(Span& span, Remains remains) {
  const Range range = span.range;
  Range kept = range.inner(std::max(kGranule, os::page_size()));
  if (remains == Remains::kUnmapped || kept.empty() || !page_map::cover(kept)) kept = {range.start, 0};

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

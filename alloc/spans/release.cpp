// Free spans' way back to the kernel. A span leaves its shard's lists for the length of the system call.
#include "spans/contents.hpp"
#include "spans/evidence.hpp"
#include "spans/huge_pages.hpp"
#include "spans/limits.hpp"
#include "spans/page_map.hpp"
#include "spans/shard.hpp"

namespace arena::spans {
namespace {

using Turn = FreeSpans::Turn;

// Longer calls keep more free memory out of other threads' reach while they run.
constexpr size_t kLargestReturn = 32 * kMiB;

// Cold memory of this size is unmapped. Lower, a program's address space would follow its heap more closely, and cycles
// would pay for more mappings.
constexpr size_t kLeastToUnmap = 32 * kMiB;

size_t unit() { return std::max(kGranule, os::page_size()); }

bool may_unmap(Range range, size_t least) {
  return !limits.keeps_mappings && range.bytes >= std::max<size_t>(least, limits.least_mapping);
}

// From the call on, another thread may map these addresses, so all that we know of them goes first.
bool unmap_pages(Range pages) {
  huge_pages::disown(pages);
  page_map::release(pages);
  if (os::unmap(pages)) return true;
  huge_pages::note_allowed(pages);
  return false;
}

// khugepaged would fill the rest of a chunk in again.
bool discard(Range pages) {
  for (const uintptr_t edge : {pages.start, pages.end()}) {
    if (edge % kChunk != 0) huge_pages::forbid({edge, 1});
  }
  return os::discard(pages);
}

// The first of these that works: unmap if that is wanted, discard, unmap after all, or write zeros. The kernel refuses
// to discard a range with a locked page, which unmapping takes all the same. True if the range was unmapped.
bool give_to_kernel(Range range, const FreeSpans::Cut& cut, bool should_unmap) {
  const bool is_whole_pages = range.inner(unit()).bytes == range.bytes;
  bool is_unmapped = should_unmap && unmap_pages(range);
  const bool is_discarded = !is_unmapped && is_whole_pages && discard(range);
  if (!is_unmapped && !is_discarded) is_unmapped = is_whole_pages && may_unmap(range, 0) && unmap_pages(range);
  if (is_unmapped || is_discarded) {
    account.returned.add(cut.resident_bytes);
  } else {
    contents::zero(cut.written);
  }
  return is_unmapped;
}

struct Sent {
  size_t resident_bytes;
  bool is_unmapped;
};

// Takes `range` out of the free spans, from `first` on, and leaves it cold or unmapped. The caller has called
// stock_records(). It lets go of the lock.
Sent send_back(Shard& shard, Span& first, Range range, bool should_unmap) {
  const FreeSpans::Cut cut = shard.free.cut(shard.records, first, range, Turn::kOldest);
  shard.stale = subtract_or_zero(shard.stale, cut.resident_bytes);
  for (size_t& least : shard.least_waiting) least = subtract_or_zero(least, cut.resident_bytes);
  shard.report();

  bool is_unmapped = false;
  {
    const os::Unlocked unlocked(shard.lock);
    is_unmapped = give_to_kernel(range, cut, should_unmap);
  }
  if (is_unmapped) {
    shard.drop(first);
  } else {
    shard.free.insert(shard.records, first, Warmth::kCold);
  }
  return {cut.resident_bytes, is_unmapped};
}

// Whether none of the shard's spans lies next to `range`. Unmapping it then splits no mapping, and keeping it would
// serve only what is no longer than it.
bool is_island(const Shard& shard, Range range) {
  const auto is_own = [&](const Span* span) {
    return span != nullptr && span->shard == shard.index() && !span->is(SpanKind::kUnused) &&
           !span->is(SpanKind::kMapped);
  };
  const Span* lower = page_map::span_at(range.start - kGranule, page_map::Edge::kEnd);
  const Span* upper = page_map::span_at(range.end());
  return !limits.keeps_mappings && range.inner(unit()).bytes == range.bytes &&
         !(is_own(lower) && lower->range.end() == range.start) && !(is_own(upper) && upper->range.start == range.end());
}

Span* if_cold(Span* span) { return span != nullptr && FreeSpan::of(*span).warmth == Warmth::kCold ? span : nullptr; }

// Returns the first `bytes` of a resident free span. The result is how many bytes stopped waiting.
//
//   | lower: cold |  own  | upper: cold, if `own` ends the span |
//   |<---------------------- all ----------------------------->|
//
// If `all` is long or an island, it is unmapped. Else `own` is discarded, rounded out to whole chunks as far as `all`
// goes: a chunk that is returned in part stays on base pages, and costs ten times as much to fault in again.
size_t return_start_of(Shard& shard, Span& span, size_t bytes) {
  const uintptr_t end = align_up(span.range.start + bytes, unit());
  const bool ends_chunk = span.range.inner(kChunk).contains(end - 1);
  const Range own = Range::between(span.range.start, ends_chunk ? align_up(end, kChunk) : end).overlap(span.range);

  Span* lower = if_cold(FreeSpans::before(span));
  Span* upper = own.end() == span.range.end() ? if_cold(FreeSpans::after(span)) : nullptr;
  const Range all = Range::between(lower != nullptr ? lower->range.start : own.start,
                                   upper != nullptr ? upper->range.end() : own.end());
  const bool is_alone = all.end() >= span.range.end() && is_island(shard, all);
  const Range hole = all.inner(is_alone ? unit() : page_map::kBytesPerPage);
  const bool should_unmap = is_alone || (may_unmap(hole, kLeastToUnmap) && hole.contains(own.start));
  Range range = should_unmap ? hole : all.overlap(own.outer(kChunk)).inner(unit());
  if (range.overlap(own).empty()) range = own;  // it shares its page with a span in use

  const Sent sent = send_back(shard, range.start < own.start ? *lower : span, range, should_unmap);
  if (sent.is_unmapped) shard.unmap_islands_beside(range);
  return sent.resident_bytes;
}

}  // namespace

void Shard::unmap_islands_beside(Range hole) {
  Span gone;
  gone.range = hole;
  gone.shard = static_cast<uint8_t>(index());
  for (const auto neighbour_of : {FreeSpans::before, FreeSpans::after}) {
    Span* span = if_cold(neighbour_of(gone));
    if (span != nullptr && is_island(*this, span->range)) send_back(*this, *span, span->range, true);
  }
}

bool return_pages(Range pages) {
  if (!discard(pages)) return false;
  account.returned.add(pages.bytes);
  return true;
}

void zero_by_returning(Range range) {
  const Range pages = range.inner(os::page_size());
  if (limits.keeps_pages || pages.empty() || !return_pages(pages)) return contents::zero(range);
  contents::zero(Range::between(range.start, pages.start));
  contents::zero(Range::between(pages.end(), range.end()));
}

// What has waited all through the last ticks served nobody, whichever pages it was at the time.
void age() {
  for_each_shard([](Shard& shard) {
    const os::Guard guard(shard.lock);
    shard.stale = std::ranges::min(shard.least_waiting);
    std::shift_right(shard.least_waiting.begin(), shard.least_waiting.end(), 1);
    shard.least_waiting[0] = shard.waiting;
  });
}

bool has_stale() {
  bool found = false;
  for_each_shard([&](const Shard& shard) { found = found || shard.stale != 0; });
  return found;
}

size_t release(Age age, size_t keep, size_t first_shard, Budget& budget) {
  size_t released = 0;
  for (size_t step = 0, count = shards_in_use; step < count; ++step) {
    Shard& shard = shards[(first_shard + step) % count];
    while (!budget.is_spent()) {
      const size_t due =
          std::min<size_t>(age == Age::kAny ? shard.waiting : shard.stale, subtract_or_zero(account.waiting, keep));
      if (due == 0) break;
      const os::Guard guard(shard.lock);
      Span* oldest = shard.stock_records() ? shard.free.oldest() : nullptr;
      if (oldest == nullptr) break;
      const size_t affordable = (budget.left() / price::kPage / 2 + 1) * kPageUnit;
      const size_t bytes = return_start_of(shard, *oldest, std::min({due, affordable, kLargestReturn}));
      budget.spend(price::kSystemCall + price::of_pages(bytes));
      released += bytes;
    }
  }
  return released;
}

// A search goes through all of a shard's pages of records, in slices. The spare records that it leaves, in pages with
// used ones, have to double before the next, which keeps its cost within that of freeing them. With a `keep` of 0 it
// starts anew at once.
void release_records(size_t keep, Budget& budget) {
  if (os::page_size() != sizeof(SpanRecords::Spans)) return;
  for_each_shard([&](Shard& shard) {
    const size_t spare = shard.records.spare_count();
    if (spare < shard.scattered_records) shard.scattered_records = spare;
    if (keep == 0) {
      const os::Guard guard(shard.lock);
      shard.searched = nullptr;
    }
    while (!budget.is_spent() && shard.records.spare_count() > (keep == 0 ? 0 : 2 * shard.scattered_records + keep)) {
      const os::Guard guard(shard.lock);
      SpanRecords::Page* page = shard.searched != nullptr ? shard.searched : shard.records.newest_page();
      const bool is_last = (shard.searched = page->older) == nullptr;
      budget.spend(price::kSpan);
      if (shard.records.unstock(*page)) {
        {
          const os::Unlocked unlocked(shard.lock);
          os::discard({address_of(page->spans.data()), page->spans.size_bytes()});
        }
        shard.records.add_absent(*page);
        budget.spend(price::kSystemCall);
      }
      if (!is_last) continue;
      shard.scattered_records = shard.records.spare_count();
      return;
    }
  });
}

void unmap_free() {
  for_each_shard([](Shard& shard) {
    const os::Guard guard(shard.lock);
    while (Span* span = shard.stock_records() ? shard.free.of(Warmth::kCold).fitting(kChunk / 8, kGranule) : nullptr) {
      if (!send_back(shard, *span, span->range.inner(unit()), true).is_unmapped) break;
    }
  });
}

}  // namespace arena::spans

// Free spans' way back to the kernel. A span leaves its shard's lists for the length of the system call.
#include "spans/granule_bits.hpp"
#include "spans/shard.hpp"

namespace arena::spans {
namespace {

using Turn = FreeSpans::Turn;

// Longer calls keep more free memory out of other threads' reach while they run.
constexpr size_t kLargestReturn = 32 * kMiB;

// A cold span of this size is unmapped. Lower, a program's address space would follow its heap more closely, and cycles
// would pay for more mappings.
constexpr size_t kLeastToUnmap = 32 * kMiB;

size_t unit() { return std::max(kGranule, os::page_size()); }

// Pages that the kernel would not take back are locked, and the program counts on their staying.
bool may_unmap(const Span& span) {
  return !terms.keeps_mappings && !granule_bits::any(granule_bits::kWritten, span.range);
}

// `range` is whole pages of the cold span, and records are in stock.
bool unmap_part(Shard& shard, Span& span, Range range) {
  if (range.empty()) return false;
  shard.free.cut(shard.records, span, range);
  const bool was_written = granule_bits::any(granule_bits::kWritten, range);
  bool is_unmapped = false;
  {
    const os::Unlocked unlocked(shard.lock);
    huge_pages::withdraw(range);
    granule_bits::clear(granule_bits::kWritten, range);  // from the call on, another thread may map these addresses
    is_unmapped = os::unmap(range);
  }
  if (is_unmapped) {
    shard.mapped -= range.bytes;
    account.mapped.subtract(range.bytes);
    shard.records.give(span);
  } else {
    granule_bits::assign(granule_bits::kWritten, range, was_written);
    shard.free.insert(shard.records, span);
  }
  return is_unmapped;
}

// From the span's first resident granule on. It goes to the end of a chunk if it can: one that is returned in part
// stays on base pages, and costs ten times as much to fault in again.
Range choose_range(const Span& span, size_t bytes) {
  const uintptr_t start = align_down(granule_bits::find(granule_bits::kResident, span.range, true), unit());
  const uintptr_t end = align_up(start + std::min(bytes, kLargestReturn), unit());
  const bool ends_chunk = span.range.inner(kChunk).contains(end - 1);
  return Range::between(start, ends_chunk ? align_up(end, kChunk) : end).overlap(span.range);
}

// One system call's worth from the oldest warm span. The result is how many bytes stopped waiting.
size_t return_oldest(Shard& shard, size_t bytes, Budget& budget) {
  Span* span = shard.stock_records() ? shard.free.oldest() : nullptr;
  if (span == nullptr) return 0;
  const Range range = choose_range(*span, std::min(bytes, (budget.left() / price::kPage / 2 + 1) * kPageUnit));
  const size_t resident = granule_bits::count(granule_bits::kResident, range);
  shard.stale = subtract_or_zero(shard.stale, resident);
  for (size_t& least : shard.least_waiting) least = subtract_or_zero(least, resident);
  shard.free.cut(shard.records, *span, range, Turn::kOldest);
  shard.report();
  budget.spend(price::kSystemCall + price::of_pages(resident));
  {
    // A granule that shares its page with one in use, or that the kernel keeps, is given up on: it stays written.
    const os::Unlocked unlocked(shard.lock);
    const Range pages = range.inner(unit());
    huge_pages::withdraw(pages);
    if (!pages.empty() && os::discard(pages)) {
      granule_bits::clear(granule_bits::kWritten, pages);
      account.returned.add(std::min(resident, pages.bytes));
    }
    granule_bits::clear(granule_bits::kResident, range);
  }
  const bool has_records = shard.stock_records();
  Span& merged = shard.free.insert(shard.records, *span, Turn::kOldest);
  if (has_records && FreeSpan::of(merged).resident_bytes == 0 && merged.range.bytes >= least_mapping(kLeastToUnmap) &&
      may_unmap(merged)) {
    unmap_part(shard, merged, merged.range.inner(kChunk));
  }
  return resident;
}

}  // namespace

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
    for (size_t bytes = 1; bytes != 0 && !budget.is_spent(); released += bytes) {
      const size_t due =
          std::min<size_t>(age == Age::kAny ? shard.waiting : shard.stale, subtract_or_zero(account.waiting, keep));
      if (due == 0) break;
      const os::Guard guard(shard.lock);
      bytes = return_oldest(shard, due, budget);
    }
  }
  return released;
}

bool return_pages(Range pages) {
  huge_pages::withdraw(pages);
  if (!os::discard(pages)) return false;
  account.returned.add(pages.bytes);
  return true;
}

void unmap_free() {
  for_each_shard([](Shard& shard) {
    const os::Guard guard(shard.lock);
    for (Span* span = nullptr;
         shard.stock_records() && (span = shard.free.cold().fitting(kChunk / 8, kGranule)) != nullptr;) {
      if (!unmap_part(shard, *span, span->range.inner(unit()))) break;
    }
  });
}

}  // namespace arena::spans

// Taking spans and giving them back. A request is served by the first of these that can:
//
//   1. a warm span of its own shard     3. a cold span of its own shard     5. any span of any shard
//   2. a warm span of another shard     4. a new mapping
//
// Until a shard has asked for much, the first shard stands in for it in 3 and 4.
#include "spans/granule_bits.hpp"
#include "spans/shard.hpp"

namespace arena::spans {
namespace {

// A shard starts small, for the limit on locked memory. Then it grows by half its size, up to the largest step: larger
// ones save system calls and take address space.
constexpr size_t kFirstStep = 512 * kKiB;
constexpr size_t kLargestStep = 64 * kMiB;

// The unused end of a huge page has to be a small share of its shard, or those of all shards a small share of the heap.
// The first shard starts sooner, and supplies the others until they have asked for this much.
constexpr size_t kLeastForHugePages = 12 * kMiB;
constexpr size_t kLeastInFirstShard = 4 * kMiB;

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

// At least `bytes` of new address space, for a shard that has `mapped` so far.
Range map_more(size_t bytes, size_t mapped) {
  constexpr size_t kLargestPage = 64 * kKiB;
  Range range;
  if (mapped == 0 && bytes <= kFirstStep) {
    const Range mapping{os::map(kFirstStep + kLargestPage), kFirstStep + kLargestPage};
    if (mapping.start != 0) range = mapping.inner(kGranule);
  } else {
    // Under a limit on address space, the steps get shorter.
    size_t step = std::min(mapped / 2, kLargestStep);
    do {
      range = map_aligned(align_up(std::max(bytes, step), kChunk), kChunk);
      step /= 2;
    } while (range.empty() && step > std::max(bytes, kChunk));
  }
  if (range.empty()) range = map_aligned(align_up(bytes, kLargestPage), kLargestPage);
  if (range.empty()) return {};
  os::prefer(range, os::PageKind::kBase);  // even where the system's mode is `always`
  if (!page_map::cover(range)) return os::unmap(range), Range{};

  // Records and flags for the smallest slabs, and a few heaps: under mlockall a later mapping would be a page fault.
  if (terms.keeps_pages) bookkeeping::reserve((account.mapped + range.bytes) / 14 + kFirstStep);
  return range;
}

Span* add_address_space(Shard& shard, size_t bytes) {
  Range range;
  {
    const size_t mapped = shard.mapped;
    const os::Unlocked unlocked(shard.lock);
    range = map_more(bytes, mapped);
  }
  if (range.empty()) return nullptr;
  if (!shard.stock_records()) {
    const os::Unlocked unlocked(shard.lock);
    return os::unmap(range), nullptr;
  }
  shard.mapped += range.bytes;
  account.mapped.add(range.bytes);
  return &shard.free.insert(shard.records, shard.records.take(range));
}

// Where in a free span to cut: at its first resident granule past `spared`, or as near as still leaves `wanted` bytes.
uintptr_t best_start(Span& from, size_t wanted, size_t alignment, Range spared) {
  uintptr_t first = FreeSpan::of(from).resident_bytes == 0
                        ? from.range.start
                        : granule_bits::find(granule_bits::kResident, from.range, true);
  if (spared.start == from.range.start) first = std::max(first, spared.end());
  return std::min(align_up(first, alignment), align_down(from.range.end() - wanted, alignment));
}

// The chunks that `part` is the first to use: wholly in the free span, with nothing resident.
Range untouched_chunks(const Span& from, Range part) {
  Range chunks = part.outer(kChunk).overlap(from.range.inner(kChunk));
  while (!chunks.empty() && granule_bits::any(granule_bits::kResident, {chunks.start, kChunk})) {
    chunks = Range::between(chunks.start + kChunk, chunks.end());
  }
  return Range::between(chunks.start, align_down(granule_bits::find(granule_bits::kResident, chunks, true), kChunk));
}

// Those that get huge pages. A short span that is not dense may open one too, as it may lie in one.
Range choose_huge_chunks(Shard& shard, const Span& from, Range part, bool is_dense) {
  if (is_dense) {
    const size_t earned = part.bytes + part.bytes / 8;
    const size_t repaid = std::min(shard.huge_debt, earned);
    shard.huge_debt -= repaid;
    shard.huge_credit = std::min(shard.huge_credit, 2 * kChunk) + earned - repaid;
  }
  const size_t used = std::max<size_t>(shard.used(), account.used / shards_in_use) + part.bytes;
  const bool is_large_enough = used >= (shard.index() == 0 ? kLeastInFirstShard : kLeastForHugePages);
  if ((!is_dense && part.bytes > kChunk / 8) || !is_large_enough || !huge_pages::are_allowed()) return {};
  Range chunks = untouched_chunks(from, part);
  chunks.bytes = std::min(chunks.bytes, align_down(shard.huge_credit, kChunk));
  shard.huge_credit -= chunks.bytes;
  return chunks;
}

// For a span that may stay untouched. This keeps such spans in huge pages under a quarter of the dense ones.
void charge_for_doubt(Shard& shard, Range part) {
  constexpr size_t kLeastHeap = 24 * kMiB;  // a smaller one cannot waste much
  if (account.used >= kLeastHeap) shard.huge_debt += 4 * granule_bits::count(granule_bits::kHuge, part);
}

// Takes `part` of the free span in hand. `is_dense(new_bytes)` is asked only if much of it is new.
// It may let go of the lock.
template <typename IsDense>
Taken use(Shard& shard, Span& span, Range part, IsDense is_dense) {
  const size_t cold = part.bytes - granule_bits::count(granule_bits::kResident, part);
  const size_t unwritten = part.bytes - granule_bits::count(granule_bits::kWritten, part);
  const bool is_new = unwritten >= std::min(part.bytes / 2, kChunk);
  Range huge = is_new ? choose_huge_chunks(shard, span, part, is_dense(unwritten)) : Range{};
  shard.free.cut(shard.records, span, part);
  granule_bits::clear(granule_bits::kResident, part);
  page_map::set_span(part.start, span);
  if (!huge.empty()) {
    const os::Unlocked unlocked(shard.lock);
    if (!huge_pages::request(huge)) huge = {};
  }
  if (!huge.empty()) {  // the first touch of a huge page brings in the free granules around the part too
    shard.free.mark_resident(FreeSpans::before(span), huge);
    shard.free.mark_resident(FreeSpans::after(span), huge);
  }
  shard.report();
  account.note_used(part.bytes);
  const size_t new_bytes = cold + huge.bytes - huge.overlap(part).bytes;
  account.fetched.add(new_bytes);
  return {&span, new_bytes, cold != part.bytes || !huge.empty()};
}

enum class Source : uint8_t { kWarm, kAny, kAnyOrNew };

Taken take_from(Shard& shard, const Request& request, Source source) {
  const size_t wanted = request.bytes + request.room;
  const os::Guard guard(shard.lock);
  while (shard.stock_records()) {
    Span* from = shard.free.warm().fitting(wanted, request.alignment);
    if (from == nullptr && source != Source::kWarm) from = shard.free.cold().fitting(wanted, request.alignment);
    if (from == nullptr && source == Source::kAnyOrNew) {
      from = add_address_space(shard, wanted + request.alignment - kGranule);
      if (from != nullptr && shard.records.spare_count() < FreeSpans::kRecordsToCut) continue;
    }
    if (from == nullptr) break;

    const Range spared = request.room != 0 ? shard.growing_room : Range{};
    Range part{best_start(*from, wanted, request.alignment, spared), request.bytes};
    if (part.start == from->range.start && from->range.bytes <= request.bytes + request.tolerance) part = from->range;
    if (request.room != 0) shard.growing_room = {part.end(), request.room};
    const uint8_t trial = huge_pages::trial_for(request);
    from->was_written = granule_bits::any(granule_bits::kWritten, part);
    from->trial = from->was_written && part.bytes < kChunk / 2 ? 0 : trial;  // such would not pay for the looks
    from->is_staked = false;
    return use(shard, *from, part, [&](size_t bytes) {
      const bool is_dense = !request.is_tentative && huge_pages::spend_evidence(*from, trial, bytes);
      if (!is_dense && request.block_bytes > 2 * kGranule) charge_for_doubt(shard, part);
      return is_dense;
    });
  }
  return {};
}

// A shard keeps some to itself, which may be the rest of the huge page that its threads are filling.
bool has_to_spare(const Shard& shard, size_t bytes) {
  return shard.waiting >= bytes / 2 + (terms.keeps_pages ? 0 : 2 * kChunk / shards_in_use);
}

// Many threads with modest heaps would each stay too small for huge pages, so they fill the first shard's together.
Shard& supplier(Shard& own, const Request& request) {
  if (request.is_tentative || request.bytes > kChunk / 8 || own.supplied >= kLeastForHugePages) return own;
  own.supplied += request.bytes;
  return shards[0];
}

}  // namespace

bool Shard::add_records() {
  SpanRecords::Page* page = nullptr;
  {
    const os::Unlocked unlocked(lock);
    page = SpanRecords::make_page(index());
  }
  if (page != nullptr) records.add(*page);
  return page != nullptr;
}

void Shard::insert_used(Span& span) {
  account.used.subtract(span.range.bytes);
  granule_bits::set(granule_bits::kResident, span.range);
  granule_bits::set(granule_bits::kWritten, span.range);
  free.insert(records, span);
  report();
}

Taken take(const Request& request) {
  shards_in_use.raise_to(request.shard + 1);
  const size_t count = shards_in_use;
  Shard& own = shards[request.shard];
  const auto from_others = [&](const Request& asked, Source source) {
    Taken taken;
    for (size_t step = 1; step < count && taken.span == nullptr; ++step) {
      Shard& other = shards[(request.shard + step) % count];
      if (source != Source::kWarm || has_to_spare(other, asked.bytes)) taken = take_from(other, asked, source);
    }
    return taken;
  };

  Taken taken;
  if (count > 1 && own.waiting >= request.bytes / 2) taken = take_from(own, request, Source::kWarm);
  if (taken.span == nullptr) taken = from_others(request, Source::kWarm);
  if (taken.span == nullptr) taken = take_from(supplier(own, request), request, Source::kAnyOrNew);
  if (taken.span != nullptr) return taken;

  Request modest = request;
  modest.room = 0;
  taken = take_from(own, modest, request.room == 0 ? Source::kAny : Source::kAnyOrNew);
  return taken.span != nullptr ? taken : from_others(modest, Source::kAny);
}

void give(Span& span) {
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  shard.insert_used(span);
}

bool grow(Span& span, size_t bytes, bool will_be_filled) {
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  const Range more = Range::between(span.range.end(), span.range.start + bytes);
  Span* following = shard.stock_records() ? FreeSpans::after(span) : nullptr;
  if (following == nullptr || following->range.bytes < more.bytes) return false;
  use(shard, *following, more, [&](size_t /*bytes*/) { return will_be_filled; });
  shard.records.give(*following);
  span.range.bytes = bytes;
  span.trial = 0;
  return true;
}

bool shrink(Span& span, size_t bytes) {
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  if (!shard.stock_records()) return false;
  Span& tail = shard.records.take(Range::between(span.range.start + bytes, span.range.end()));
  span.range.bytes = bytes;
  shard.insert_used(tail);
  return true;
}

bool has_warm(size_t shard_index, size_t bytes) {
  Shard& shard = shards[shard_index];
  const os::Guard guard(shard.lock);
  Span* span = shard.free.warm().fitting(bytes, kGranule);
  return span != nullptr && FreeSpan::of(*span).resident_bytes >= bytes / 4 * 3;
}

void before_fork() {
  for_each_shard([](Shard& shard) { shard.lock.drain(); });
  bookkeeping::before_fork();
}

// A torn shard forgets its free spans. The others come back to it as they are freed.
void after_fork_in_child() {
  bookkeeping::after_fork_in_child();
  for_each_shard([](Shard& shard) {
    if (!shard.lock.reclaim()) return;
    for (SpanRecords::Page* page = shard.records.newest_page(); page != nullptr; page = page->older) {
      for (Span& span : page->spans) {
        if (span.is(SpanKind::kFree)) span.kind.store(SpanKind::kInHand, kRelaxed);
      }
    }
    shard.records.forget_spares();
    new (&shard.free) FreeSpans;
    shard.report();
  });
  size_t waiting = 0;
  for_each_shard([&](const Shard& shard) { waiting += shard.waiting; });
  account.waiting.add(waiting - account.waiting);
}

}  // namespace arena::spans

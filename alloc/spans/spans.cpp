// Taking spans and giving them back. A request is served by the first of these that can:
//
//   1. a warm span of its own shard, or of another
//   2. in its own shard: the rest of a huge page, the largest warm span with its free neighbours, or a cold span
//   3. a new mapping
//   4. what step 2 finds in any shard
#include "spans/address_space.hpp"
#include "spans/evidence.hpp"
#include "spans/huge_pages.hpp"
#include "spans/limits.hpp"
#include "spans/page_map.hpp"
#include "spans/shard.hpp"

namespace arena::spans {
namespace {

// ---- Where to cut ----

struct Place {
  Span* from = nullptr;
  uintptr_t start = 0;
};

// At the start, unless a block needs that to grow. Two growing blocks then share the room, and others keep away.
Place place_in(Span* from, const Request& request) {
  if (from == nullptr) return {};
  const size_t spare = from->range.bytes - request.bytes;
  const size_t half = std::min(divide_up(spare / 2, request.bytes) * request.bytes, spare);  // leaves no useless gap
  const size_t skipped = !FreeSpan::of(*from).is_growing_room ? 0 : request.is_growing ? half : spare;
  return {from, std::max(align_up(from->range.start, request.alignment),
                         align_down(from->range.start + skipped, request.alignment))};
}

// The closest fit, but for a growing block the most room. Another shard's blocks keep theirs.
Place find_warm(const Shard& shard, const Request& request) {
  const SpanLists& warm = shard.free.of(Warmth::kWarm);
  Span* span = warm.fitting(request.bytes, request.alignment);
  if (span == nullptr) return {};
  if (request.is_growing && warm.largest()->range.bytes > span->range.bytes) span = warm.largest();
  return FreeSpan::of(*span).is_growing_room && shard.index() != request.shard ? Place{} : place_in(span, request);
}

// A span that is too short, with the free ones after it, and before it if need be.
Place gather_around(Span* span, const Request& request) {
  if (span == nullptr || request.alignment > kGranule) return {};
  const size_t missing = subtract_or_zero(request.bytes, FreeSpans::bytes_from(span, request.bytes));
  if (missing == 0) return {span, span->range.start};
  Span* lower = FreeSpans::before(*span);
  return lower != nullptr && lower->range.bytes >= missing ? Place{lower, span->range.start - missing} : Place{};
}

// Address space costs nothing, so a growing block gets room to double, and a small one more.
size_t with_room(const Request& request) {
  return request.bytes + (request.is_growing ? std::max(request.bytes, std::min(3 * request.bytes, kMiB)) : 0);
}

Place find_any(const Shard& shard, const Request& request, bool is_dense, bool may_map) {
  const FreeSpans& free = shard.free;
  Place place = find_warm(shard, request);
  const SpanLists& rests = free.of(Warmth::kHugeRest);
  if (place.from == nullptr && is_dense) place = place_in(rests.fitting(request.bytes, request.alignment), request);
  if (place.from == nullptr && is_dense) place = gather_around(rests.largest(), request);
  if (place.from == nullptr) place = gather_around(free.of(Warmth::kWarm).largest(), request);
  if (place.from != nullptr) return place;

  // Huge pages need whole chunks, which are worth more address space until a quarter of it lies in shorter holes.
  const SpanLists& cold = free.of(Warmth::kCold);
  if (is_dense && !request.is_growing) {
    Request whole = request;
    whole.bytes = align_up(request.bytes, kChunk);
    whole.alignment = std::max(request.alignment, kChunk);
    place = place_in(cold.fitting(whole.bytes, whole.alignment), whole);
    if (place.from != nullptr || (may_map && free.cold_bytes() < shard.mapped / 4)) return place;
  }
  return place_in(cold.fitting(with_room(request), request.alignment), request);
}

// ---- Cutting ----

// The chunks that a span is the first to use, from its cold stretch on. What lies past the span becomes kHugeRest.
Range open_chunks(Shard& shard, const Span& span, Range cold) {
  Range chunks = Range::between(align_up(cold.start, kChunk), align_up(cold.end(), kChunk));
  const Range rest = chunks.overlap(Range::between(cold.end(), chunks.end()));
  if (rest.empty()) return chunks;
  Span* following = cold.end() == span.range.end() ? FreeSpans::after(span) : nullptr;
  if (following == nullptr || FreeSpan::of(*following).warmth != Warmth::kCold || following->range.bytes < rest.bytes) {
    return cold.inner(kChunk);
  }
  shard.free.cut(shard.records, *following, rest);
  shard.free.insert(shard.records, *following, Warmth::kHugeRest);
  return chunks;
}

// Takes `part` in hand, and gives the kernel its advice, for which it lets go of the lock. No span if it got lost.
Taken use(Shard& shard, Span& span, Range part, bool is_dense, bool is_growing, bool is_fresh) {
  const FreeSpans::Cut cut = shard.free.cut(shard.records, span, part);
  page_map::set_edges(span);
  const Range huge = is_dense && !cut.cold.empty() ? open_chunks(shard, span, cut.cold) : Range{};
  if (Span* room = is_growing ? FreeSpans::after(span) : nullptr) FreeSpan::of(*room).is_growing_room = true;
  shard.report();

  bool is_lost = false;
  if (!cut.cold.empty()) {
    const os::Unlocked unlocked(shard.lock);
    if (!huge.empty()) {
      huge_pages::request(huge);
    } else if (cut.cold.bytes < kChunk || limits.huge_for == HugeFor::kNothing) {
      huge_pages::forbid(cut.cold);
    } else if (!is_fresh && !huge_pages::leave_to_system(cut.cold)) {
      is_lost = true;
      huge_pages::disown(part);
      os::unmap(Range::between(part.start, cut.cold.start).inner(os::page_size()));
      os::unmap(Range::between(cut.cold.end(), part.end()).inner(os::page_size()));
    }
  }
  if (is_lost) return shard.drop(span), Taken{};

  const size_t new_bytes = part.bytes - cut.resident_bytes + huge.bytes - huge.overlap(part).bytes;
  account.note_used(part.bytes);
  account.fetched_huge.add(huge.bytes);
  account.fetched.add(new_bytes);
  return {&span, cut.written, new_bytes, cut.resident_bytes != 0 || !huge.empty()};
}

// False if there is none, or there are no records left to cut from it.
bool add_address_space(Shard& shard, size_t bytes) {
  Range range;
  {
    const size_t mapped = std::exchange(shard.has_begun, true) ? std::max(shard.mapped, kGranule) : 0;
    const os::Unlocked unlocked(shard.lock);
    range = map_more(bytes, mapped);
  }
  if (range.empty()) return false;
  if (!shard.stock_records()) {
    const os::Unlocked unlocked(shard.lock);
    return huge_pages::disown(range), os::unmap(range), false;
  }
  shard.mapped += range.bytes;
  account.mapped.add(range.bytes);
  shard.free.insert(shard.records, shard.records.take(range), Warmth::kCold);
  return true;
}

enum class Source : uint8_t { kWarm, kAny, kAnyOrNew };

Taken take_from(Shard& shard, const Request& request, Source source, bool is_dense) {
  const os::Guard guard(shard.lock);
  for (bool is_fresh = source == Source::kAny; shard.stock_records(); is_fresh = true) {
    const Place place =
        source == Source::kWarm ? find_warm(shard, request) : find_any(shard, request, is_dense, !is_fresh);
    if (place.from != nullptr) {
      const Taken taken = use(shard, *place.from, {place.start, request.bytes}, is_dense, request.is_growing, is_fresh);
      if (taken.span != nullptr) taken.span->trial = 0;
      return taken;
    }
    if (source != Source::kAnyOrNew || !add_address_space(shard, with_room(request) + request.alignment - kGranule))
      break;
  }
  return {};
}

// Each shard in turn, from the request's own on.
Taken take_from_any(const Request& request, Source source) {
  Taken taken;
  for (size_t step = 0, count = shards_in_use; step < count && taken.span == nullptr; ++step) {
    Shard& shard = shards[request.shard + step < count ? request.shard + step : request.shard + step - count];
    if (source != Source::kWarm || shard.waiting >= request.bytes) taken = take_from(shard, request, source, false);
  }
  return taken;
}

Taken take_new(const Request& request) {
  const HugeFor huge_for = limits.huge_for;
  const bool is_dense =
      huge_for == HugeFor::kEverything || (huge_for == HugeFor::kFilledSpans && evidence::will_be_filled(request));
  Shard& shard = shards[is_dense && request.bytes < kChunk ? request.shard % limits.huge_shards : request.shard];
  const Taken taken = take_from(shard, request, Source::kAnyOrNew, is_dense);
  if (taken.span != nullptr && huge_for <= HugeFor::kFilledSpans && taken.written.bytes < request.bytes / 2) {
    evidence::begin_trial(*taken.span, request, is_dense);
  }
  return taken;
}

}  // namespace

bool Shard::add_records() {
  if (records.stock_absent(index())) return true;
  SpanRecords::Page* page = nullptr;
  {
    const os::Unlocked unlocked(lock);
    page = SpanRecords::make_page();
  }
  if (page != nullptr) records.add(*page);
  return page != nullptr && records.stock_absent(index());
}

// The program may have given its block advice of its own.
void Shard::insert_used(Span& span) {
  account.used.subtract(span.range.bytes);
  if (span.range.bytes >= kChunk) huge_pages::note_open(span.range);
  free.insert(records, span, Warmth::kWarm);
  report();
}

Taken take(const Request& request) {
  shards_in_use.raise_to(request.shard + 1);
  if (const Taken warm = take_from_any(request, Source::kWarm); warm.span != nullptr) return warm;
  if (const Taken taken = take_new(request); taken.span != nullptr) return taken;

  Request modest = request;
  modest.is_growing = false;
  const Taken taken = take_from_any(modest, Source::kAny);
  return taken.span != nullptr ? taken : take_from(shards[request.shard], modest, Source::kAnyOrNew, false);
}

void give(Span& span) {
  evidence::end_trial(span, {});
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  shard.insert_used(span);
}

bool grow(Span& span, size_t bytes, bool will_be_filled) {
  evidence::end_trial(span, {});
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  const Range more = Range::between(span.range.end(), span.range.start + bytes);
  Span* following = shard.stock_records() ? FreeSpans::after(span) : nullptr;
  if (FreeSpans::bytes_from(following, more.bytes) < more.bytes) return false;
  const bool is_dense =
      limits.huge_for == HugeFor::kEverything || (will_be_filled && limits.huge_for == HugeFor::kFilledSpans);
  if (use(shard, *following, more, is_dense, true, false).span == nullptr) return false;
  shard.records.give(*following);
  span.range.bytes = bytes;
  page_map::set_edges(span);
  return true;
}

bool shrink(Span& span, size_t bytes) {
  evidence::end_trial(span, {});
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  if (!shard.stock_records()) return false;
  Span& tail = shard.records.take(Range::between(span.range.start + bytes, span.range.end()));
  span.range.bytes = bytes;
  page_map::set_edges(span);
  shard.insert_used(tail);
  return true;
}

bool has_warm(size_t own_shard, size_t bytes) {
  bool found = false;
  for_each_shard([&](Shard& shard) {
    if (found || shard.waiting < bytes) return;
    const os::Guard guard(shard.lock);
    found = find_warm(shard, {.bytes = bytes, .shard = own_shard, .block_bytes = bytes}).from != nullptr;
  });
  return found;
}

void before_fork() {
  for_each_shard([](Shard& shard) { shard.lock.drain(); });
  bookkeeping::before_fork();
}

// A torn shard forgets its free spans. The others come back to it as they are freed.
void after_fork_in_child() {
  bookkeeping::after_fork_in_child();
  size_t waiting = 0;
  for_each_shard([&](Shard& shard) {
    if (shard.lock.reclaim()) {
      shard.records.forget_all_but_the_used();
      new (&shard.free) FreeSpans;
      shard.report();
    }
    waiting += shard.waiting;
  });
  account.waiting.add(waiting - account.waiting);
}

}  // namespace arena::spans

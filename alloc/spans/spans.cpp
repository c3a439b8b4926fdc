// Taking spans and giving them back. A request is served by the first of these that can:
//
//   1. a warm span of its own shard, or of another
//   2. other free spans of its own shard (placement.hpp)
//   3. a new mapping
//   4. other free spans of any shard
#include "spans/address_space.hpp"
#include "spans/evidence.hpp"
#include "spans/huge_pages.hpp"
#include "spans/limits.hpp"
#include "spans/page_map.hpp"
#include "spans/placement.hpp"

namespace arena::spans {
namespace {

// The chunks that a span is the first to use, from its cold stretch on. What lies past the span becomes kHugeRest.
Range claim_chunks(Shard& shard, const Span& span, Range cold) {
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

struct Purpose {
  bool gets_huge_pages;
  bool is_growing;
  bool may_have_old_advice;  // its cold pages have served before
};

// `cold` is the stretch of `part` that needs advice, and `huge` the chunks for huge pages, if any. False if the cold
// pages were lost; the rest of `part` is then unmapped too.
bool advise(Range part, Range cold, Range huge, Purpose purpose) {
  if (!huge.empty()) {
    huge_pages::request(huge);
  } else if (cold.bytes < kChunk || limits.huge_for == HugeFor::kNothing) {
    huge_pages::forbid(cold);
  } else if (purpose.may_have_old_advice && !huge_pages::reset_advice(cold)) {
    huge_pages::disown(part);
    os::unmap(Range::between(part.start, cold.start).inner(os::page_size()));
    os::unmap(Range::between(cold.end(), part.end()).inner(os::page_size()));
    return false;
  }
  return true;
}

// Takes `part` out of the free spans, from `span` on. It lets go of the lock to give advice, and has no span if that
// lost the pages.
Taken use(Shard& shard, Span& span, Range part, Purpose purpose) {
  const FreeSpans::Cut cut = shard.free.cut(shard.records, span, part);
  page_map::set_edges(span);
  const Range huge = purpose.gets_huge_pages && !cut.cold.empty() ? claim_chunks(shard, span, cut.cold) : Range{};
  if (Span* room = purpose.is_growing ? FreeSpans::after(span) : nullptr) FreeSpan::of(*room).is_growing_room = true;
  shard.report();

  bool is_ours = true;
  if (!cut.cold.empty()) {
    const os::Unlocked unlocked(shard.lock);
    is_ours = advise(part, cut.cold, huge, purpose);
  }
  if (!is_ours) {
    shard.drop(span);
    return {};
  }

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
    huge_pages::disown(range);
    os::unmap(range);
    return false;
  }
  shard.mapped += range.bytes;
  account.mapped.add(range.bytes);
  shard.free.insert(shard.records, shard.records.take(range), Warmth::kCold);
  return true;
}

enum class Source : uint8_t { kWarm, kAny, kAnyOrNew };

// Once a mapping has failed (kAny), old advice stays, since ending it takes another.
Taken take_from(Shard& shard, const Request& request, Source source, bool gets_huge_pages) {
  const os::Guard guard(shard.lock);
  for (bool is_first_try = source != Source::kAny; shard.stock_records(); is_first_try = false) {
    const Spot spot = source == Source::kWarm ? find_warm(shard, request)
                      : gets_huge_pages
                          ? find_for_huge_pages(shard, request, is_first_try ? Holes::kIfMany : Holes::kAny)
                          : find_any(shard, request);
    if (spot.from != nullptr) {
      const Taken taken =
          use(shard, *spot.from, {spot.start, request.bytes}, {gets_huge_pages, request.is_growing, is_first_try});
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
  const bool gets_huge_pages =
      huge_for == HugeFor::kEverything || (huge_for == HugeFor::kFilledSpans && evidence::will_be_filled(request));
  Shard& shard = shards[gets_huge_pages && request.bytes < kChunk ? request.shard % limits.huge_shards : request.shard];
  const Taken taken = take_from(shard, request, Source::kAnyOrNew, gets_huge_pages);
  const bool needs_evidence = huge_for == HugeFor::kNoneAskedFor || huge_for == HugeFor::kFilledSpans;
  if (taken.span != nullptr && needs_evidence && taken.written.bytes < request.bytes / 2) {
    evidence::begin_trial(*taken.span, request, gets_huge_pages);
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
  if (span.range.bytes >= kChunk) huge_pages::note_allowed(span.range);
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
  evidence::cancel_trial(span);
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  shard.insert_used(span);
}

bool grow(Span& span, size_t bytes, bool will_be_filled) {
  evidence::cancel_trial(span);
  Shard& shard = shards[span.shard];
  const os::Guard guard(shard.lock);
  const Range more = Range::between(span.range.end(), span.range.start + bytes);
  Span* following = shard.stock_records() ? FreeSpans::after(span) : nullptr;
  if (FreeSpans::bytes_from(following, more.bytes) < more.bytes) return false;
  const bool gets_huge_pages =
      limits.huge_for == HugeFor::kEverything || (will_be_filled && limits.huge_for == HugeFor::kFilledSpans);
  if (use(shard, *following, more,
          {.gets_huge_pages = gets_huge_pages, .is_growing = true, .may_have_old_advice = true})
          .span == nullptr)
    return false;
  shard.records.give(*following);
  span.range.bytes = bytes;
  page_map::set_edges(span);
  return true;
}

bool shrink(Span& span, size_t bytes) {
  evidence::cancel_trial(span);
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

#include "spans/free_spans.hpp"

#include "os/report.hpp"
#include "spans/granule_bits.hpp"

namespace arena {
namespace {

Span* free_span_at(uintptr_t address, size_t shard) {
  Span* span = page_map::span_at(address);
  return span != nullptr && span->shard == shard && span->is(SpanKind::kFree) ? span : nullptr;
}

}  // namespace

// The map's entry may be stale, but a free span whose own range has this edge is the neighbour all the same.
Span* FreeSpans::after(const Span& span) {
  Span* other = free_span_at(span.range.end(), span.shard);
  return other != nullptr && other->range.start == span.range.end() ? other : nullptr;
}

Span* FreeSpans::before(const Span& span) {
  Span* other = free_span_at(span.range.start - kGranule, span.shard);
  return other != nullptr && other->range.end() == span.range.start ? other : nullptr;
}

Span& FreeSpans::insert(SpanRecords& records, Span& span, Turn turn) {
  size_t resident = granule_bits::count(granule_bits::kResident, span.range);
  for (Span* neighbour : {before(span), after(span)}) {
    if (neighbour == nullptr) continue;
    resident += unlink(*neighbour);
    span.range = {std::min(span.range.start, neighbour->range.start), span.range.bytes + neighbour->range.bytes};
    records.give(*neighbour);
  }
  link(span, resident, turn);
  return span;
}

void FreeSpans::cut(SpanRecords& records, Span& from, Range part, Turn turn) {
  check(from.range.overlap(part).bytes == part.bytes, "a cut reaches outside its span", part.start);
  const Range lower = Range::between(from.range.start, part.start);
  const Range upper = Range::between(part.end(), from.range.end());

  // The bits of the longer side are not counted but deduced, so that cutting from a vast span stays cheap.
  const size_t rest = unlink(from) - granule_bits::count(granule_bits::kResident, part);
  const size_t resident_below = lower.bytes <= upper.bytes ? granule_bits::count(granule_bits::kResident, lower)
                                                           : rest - granule_bits::count(granule_bits::kResident, upper);
  if (!lower.empty()) link(records.take(lower), resident_below, turn);
  if (!upper.empty()) link(records.take(upper), rest - resident_below, turn);
  from.range = part;
  from.kind.store(SpanKind::kInHand, kRelaxed);
}

void FreeSpans::mark_resident(Span* span, Range range) {
  if (span == nullptr) return;
  range = range.overlap(span->range);
  if (range.empty()) return;
  const size_t resident = unlink(*span) + range.bytes - granule_bits::count(granule_bits::kResident, range);
  granule_bits::set(granule_bits::kResident, range);
  link(*span, resident, Turn::kNewest);
}

void FreeSpans::link(Span& span, size_t resident, Turn turn) {
  check(!kDebug || resident == granule_bits::count(granule_bits::kResident, span.range),
        "a span's count of resident bytes is off", span.range.start);
  FreeSpan& record = *new (span.use.data()) FreeSpan{nullptr, nullptr, resident};
  span.kind.store(SpanKind::kFree, kRelaxed);
  page_map::set_span(span.range.start, span);
  page_map::set_span(span.range.end() - kGranule, span);
  (resident != 0 ? warm_ : cold_).insert(span);
  if (resident != 0) turn == Turn::kNewest ? by_use_.push_back(record) : by_use_.push_front(record);
  count_ += 1;
  bytes_ += span.range.bytes;
  resident_bytes_ += resident;
}

// The result is the span's resident bytes.
size_t FreeSpans::unlink(Span& span) {
  FreeSpan& record = FreeSpan::of(span);
  (record.resident_bytes != 0 ? warm_ : cold_).remove(span);
  if (record.resident_bytes != 0) by_use_.remove(record);
  count_ -= 1;
  bytes_ -= span.range.bytes;
  resident_bytes_ -= record.resident_bytes;
  return record.resident_bytes;
}

}  // namespace arena

#include "spans/free_spans.hpp"

#include "spans/marks.hpp"

namespace arena {

Span* FreeSpans::new_span(Range range, SpanKind kind) {
  Span* span = records_.take();
  if (span == nullptr) return nullptr;
  span->range = range;
  span->kind.store(kind, kRelaxed);
  return span;
}

void FreeSpans::drop_span(Span& span) {
  span.kind.store(SpanKind::kUnused, kRelaxed);
  records_.give(span);
}

// The map's entry may be stale, but a free span whose own range has this edge is the neighbour all the same.
Span* FreeSpans::starting_at(uintptr_t address) {
  Span* span = page_map::span_at(address);
  return span != nullptr && span->is(SpanKind::kFree) && span->range.start == address ? span : nullptr;
}

Span* FreeSpans::ending_at(uintptr_t address) {
  Span* span = page_map::span_at(address - kGranule);
  return span != nullptr && span->is(SpanKind::kFree) && span->range.end() == address ? span : nullptr;
}

Span& FreeSpans::insert(Span& span) {
  Range range = span.range;
  size_t resident = marks::count(marks::kResident, range);
  for (Span* neighbour : {ending_at(range.start), starting_at(range.end())}) {
    if (neighbour == nullptr) continue;
    resident += unlink(*neighbour);
    range = {std::min(range.start, neighbour->range.start), range.bytes + neighbour->range.bytes};
    drop_span(*neighbour);
  }
  link(span, range, resident);
  return span;
}

Span* FreeSpans::cut(Span& from, Range part, SpanKind kind) {
  check(from.range.overlap(part).bytes == part.bytes, "a cut reaches outside its span", part.start);
  const Range before = Range::between(from.range.start, part.start);
  const Range after = Range::between(part.end(), from.range.end());
  Span* span_before = before.empty() ? nullptr : new_span(before, SpanKind::kUnused);
  Span* span_after = after.empty() ? nullptr : new_span(after, SpanKind::kUnused);
  if ((span_before == nullptr) != before.empty() || (span_after == nullptr) != after.empty()) {
    if (span_before != nullptr) drop_span(*span_before);
    if (span_after != nullptr) drop_span(*span_after);
    return nullptr;
  }

  // The marks of the longer side are not counted but deduced, so that cutting from a vast span stays cheap.
  const size_t rest = unlink(from) - marks::count(marks::kResident, part);
  const size_t resident_before = before.bytes <= after.bytes ? marks::count(marks::kResident, before)
                                                             : rest - marks::count(marks::kResident, after);
  if (span_before != nullptr) link(*span_before, before, resident_before);
  if (span_after != nullptr) link(*span_after, after, rest - resident_before);
  from.range = part;
  from.kind.store(kind, kRelaxed);
  return &from;
}

void FreeSpans::mark_resident(Span* span, Range range) {
  if (span == nullptr) return;
  range = range.overlap(span->range);
  if (range.empty()) return;
  const size_t resident = unlink(*span) + range.bytes - marks::count(marks::kResident, range);
  marks::set(marks::kResident, range);
  link(*span, span->range, resident);
}

void FreeSpans::link(Span& span, Range range, size_t resident) {
  check(!kDebug || resident == marks::count(marks::kResident, range), "a span's count of resident granules is off",
        range.start);
  span.range = range;
  span.resident_granules = static_cast<uint32_t>(resident / kGranule);
  span.kind.store(SpanKind::kFree, kRelaxed);
  page_map::set_span(range.start, span);
  page_map::set_span(range.end() - kGranule, span);
  bins_of(span).insert(span);
  bytes_.store(bytes() + range.bytes, kRelaxed);
  resident_bytes_.store(resident_bytes() + resident, kRelaxed);
}

// Returns the span's resident bytes.
size_t FreeSpans::unlink(Span& span) {
  const size_t resident = span.resident_granules * kGranule;
  bins_of(span).remove(span);
  bytes_.store(bytes() - span.range.bytes, kRelaxed);
  resident_bytes_.store(resident_bytes() - resident, kRelaxed);
  return resident;
}

}  // namespace arena

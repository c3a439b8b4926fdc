#include "spans/free_spans.hpp"

#include "os/report.hpp"
#include "spans/page_map.hpp"

namespace arena {
namespace {

bool is_free_beside(const Span* other, const Span& span) {
  return other != nullptr && other->free_in == span.shard + 1;
}

}  // namespace

// The map's entry may be stale, but a free span whose own range has this edge is the neighbour all the same.
Span* FreeSpans::after(const Span& span) {
  Span* other = page_map::span_at(span.range.end());
  return is_free_beside(other, span) && other->range.start == span.range.end() ? other : nullptr;
}

Span* FreeSpans::before(const Span& span) {
  Span* other = page_map::span_at(span.range.start - kGranule, page_map::Edge::kEnd);
  return is_free_beside(other, span) && other->range.end() == span.range.start ? other : nullptr;
}

size_t FreeSpans::bytes_from(const Span* first, size_t enough) {
  constexpr int kMostPieces = 16;
  size_t bytes = 0;
  for (int pieces = 0; first != nullptr && pieces < kMostPieces; ++pieces, first = after(*first)) {
    if ((bytes += first->range.bytes) >= enough) break;
  }
  return bytes;
}

void FreeSpans::insert(SpanRecords& records, Span& span, Warmth warmth, Turn turn) {
  bool is_growing_room = false;
  for (Span* neighbour : {after(span), before(span)}) {
    if (neighbour == nullptr || FreeSpan::of(*neighbour).warmth != warmth) continue;
    is_growing_room = neighbour->range.start < span.range.start && FreeSpan::of(*neighbour).is_growing_room;
    unlink(*neighbour);
    span.range = {std::min(span.range.start, neighbour->range.start), span.range.bytes + neighbour->range.bytes};
    records.give(*neighbour);
  }
  link(span, warmth, turn, is_growing_room);
}

FreeSpans::Cut FreeSpans::cut(SpanRecords& records, Span& from, Range part, Turn turn) {
  Cut cut;
  for (Span* piece = &from; piece != nullptr;) {
    const Range range = piece->range;
    const FreeSpan record = FreeSpan::of(*piece);
    Span* following = range.end() < part.end() ? after(*piece) : nullptr;
    check(following != nullptr || range.end() >= part.end(), "a cut reaches outside the free spans", part.start);
    unlink(*piece);
    if (piece != &from) records.give(*piece);
    if (range.start < part.start) {
      link(records.take(Range::between(range.start, part.start)), record.warmth, turn, record.is_growing_room);
    }
    if (range.end() > part.end())
      link(records.take(Range::between(part.end(), range.end())), record.warmth, turn, false);

    const Range taken = range.overlap(part);
    if (record.warmth != Warmth::kCold) cut.resident_bytes += taken.bytes;
    if (record.warmth == Warmth::kCold && taken.bytes > cut.cold.bytes) cut.cold = taken;
    if (record.warmth == Warmth::kWarm) {
      cut.written = cut.written.empty() ? taken : Range::between(cut.written.start, taken.end());
    }
    piece = following;
  }
  from.range = part;
  return cut;
}

void FreeSpans::link(Span& span, Warmth warmth, Turn turn, bool is_growing_room) {
  FreeSpan& record = *new (span.use.data()) FreeSpan{nullptr, nullptr, warmth, is_growing_room};
  span.kind.store(SpanKind::kFree, kRelaxed);
  span.free_in = span.shard + 1;
  page_map::set_edges(span);
  lists_[static_cast<size_t>(warmth)].insert(span);
  count_ += 1;
  (warmth == Warmth::kCold ? cold_bytes_ : resident_bytes_) += span.range.bytes;
  if (warmth == Warmth::kCold) return;
  turn == Turn::kNewest ? by_use_.push_back(record) : by_use_.push_front(record);
}

void FreeSpans::unlink(Span& span) {
  FreeSpan& record = FreeSpan::of(span);
  span.kind.store(SpanKind::kInHand, kRelaxed);
  span.free_in = 0;
  lists_[static_cast<size_t>(record.warmth)].remove(span);
  count_ -= 1;
  (record.warmth == Warmth::kCold ? cold_bytes_ : resident_bytes_) -= span.range.bytes;
  if (record.warmth != Warmth::kCold) by_use_.remove(record);
}

}  // namespace arena

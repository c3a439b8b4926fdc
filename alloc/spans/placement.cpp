#include "spans/placement.hpp"

namespace arena::spans {
namespace {

// At the start of a span that fits, unless the block before it needs that to grow. Another growing block then starts
// in the middle, and any other at the far end.
Spot spot_in(Span* from, const Request& request) {
  if (from == nullptr) return {};
  const size_t spare = from->range.bytes - request.bytes;
  const size_t half = std::min(divide_up(spare / 2, request.bytes) * request.bytes, spare);  // leaves no useless gap
  const size_t skipped = !FreeSpan::of(*from).is_growing_room ? 0 : request.is_growing ? half : spare;
  return {from, std::max(align_up(from->range.start, request.alignment),
                         align_down(from->range.start + skipped, request.alignment))};
}

// The largest span of that warmth, with the free ones after it, and the one before it if need be.
Spot gather(const Shard& shard, Warmth warmth, const Request& request) {
  Span* span = shard.free.of(warmth).largest();
  if (span == nullptr || request.alignment > kGranule) return {};
  const size_t missing = subtract_or_zero(request.bytes, FreeSpans::bytes_from(span, request.bytes));
  if (missing == 0) return {span, span->range.start};
  Span* lower = FreeSpans::before(*span);
  return lower != nullptr && lower->range.bytes >= missing ? Spot{lower, span->range.start - missing} : Spot{};
}

Spot fit(const Shard& shard, Warmth warmth, const Request& request) {
  const size_t bytes = warmth == Warmth::kCold ? with_room(request) : request.bytes;
  return spot_in(shard.free.of(warmth).fitting(bytes, request.alignment), request);
}

}  // namespace

// A request from another shard leaves the room of growing blocks alone.
Spot find_warm(const Shard& shard, const Request& request) {
  const SpanLists& warm = shard.free.of(Warmth::kWarm);
  Span* span = warm.fitting(request.bytes, request.alignment);
  if (span == nullptr) return {};
  if (request.is_growing && warm.largest()->range.bytes >= span->range.bytes + request.alignment) span = warm.largest();
  return FreeSpan::of(*span).is_growing_room && shard.index() != request.shard ? Spot{} : spot_in(span, request);
}

Spot find_any(const Shard& shard, const Request& request) {
  Spot spot = find_warm(shard, request);
  if (spot.from == nullptr) spot = gather(shard, Warmth::kWarm, request);
  return spot.from != nullptr ? spot : fit(shard, Warmth::kCold, request);
}

Spot find_for_huge_pages(const Shard& shard, const Request& request, Holes holes) {
  Request whole = request;
  whole.bytes = align_up(request.bytes, kChunk);
  whole.alignment = std::max(request.alignment, kChunk);

  Spot spot = find_warm(shard, request);
  if (spot.from == nullptr) spot = fit(shard, Warmth::kHugeRest, request);
  if (spot.from == nullptr) spot = gather(shard, Warmth::kHugeRest, request);
  if (spot.from == nullptr) spot = gather(shard, Warmth::kWarm, request);
  if (spot.from == nullptr && !request.is_growing) spot = fit(shard, Warmth::kCold, whole);
  const bool takes_holes = holes == Holes::kAny || request.is_growing || shard.free.cold_bytes() >= shard.mapped / 4;
  return spot.from == nullptr && takes_holes ? fit(shard, Warmth::kCold, request) : spot;
}

}  // namespace arena::spans

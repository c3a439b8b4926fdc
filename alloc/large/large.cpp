#include "large/large.hpp"

#include <cstring>

#include "spans/contents.hpp"
#include "spans/evidence.hpp"

namespace arena::large {
namespace {

constexpr size_t kImpossibleSize = size_t{1} << (os::kAddressBits - 1);

// Blocks past this size get a mapping of their own, and are not kept for reuse.
constexpr size_t kLargestSpan = 256 * kMiB;

// From this size on, a block that grows is remapped and not copied. Lower, it would save copies and cost system calls.
constexpr size_t kLeastToRemap = 4 * kMiB;

// The same for one that looks barely used, where a copy would take a fault to read each page.
constexpr size_t kLeastToRemapSparse = 256 * kKiB;

// Less is zeroed without a look at what it holds.
constexpr size_t kLeastToLookAt = 64 * kKiB;

// Only a span of whole pages can be remapped, and a page may be larger than a granule.
size_t unit_for(size_t bytes) { return bytes < kLeastToRemap ? kGranule : std::max(kGranule, os::page_size()); }

size_t whole_pages(size_t bytes) { return align_up(bytes, os::page_size()); }

Range data_of(Span& span) { return {span.first_block(), LargeBlock::of(span).usable_bytes}; }

void set_usable_bytes(Span& span, size_t bytes) {
  Relaxed<size_t>& usable = LargeBlock::of(span).usable_bytes;
  if (span.is(SpanKind::kMapped)) account.mapping_live.add(bytes - usable);
  usable = bytes;
}

// The last huge block that was freed, if it was barely written to. Such blocks cost little to map, and among the spans
// they would take resident pages from others and earn a reserve for nothing.
struct Sparse {
  Relaxed<size_t> bytes;
  Relaxed<uint8_t> repeats;  // for so many more of its size the verdict stands, since the look costs a page fault
};
constinit Sparse sparse;

void judge_huge_block(Range data) {
  constexpr uint8_t kRepeats = 15;
  if (data.bytes == sparse.bytes && sparse.repeats != 0) return sparse.repeats -= 1;
  sparse.bytes = contents::looks_filled(data) ? 0 : data.bytes;
  sparse.repeats = kRepeats;
}

// A block that was filled so far, and grows by no more than a few times that, will be filled again. Its last part is
// the newest, and so the least likely to hold what an earlier block left there. It may stop within its last huge page,
// which has to be a small share of it.
bool will_be_filled(Span& span, size_t bytes) {
  const Range data = data_of(span);
  return data.bytes >= 4 * kChunk && bytes / 4 <= data.bytes &&
         contents::looks_filled({data.start + data.bytes / 2, data.bytes / 8 * 3});
}

// Moves the block's pages by mremap. False if the caller should copy instead: that is quicker for a small block, and
// where a warm span has room for it to go on growing. The new mapping is a quarter larger than asked, so that growth in
// small steps makes few system calls, and from 4 MiB on it is whole chunks.
bool move_to_grow(Span& span, size_t bytes) {
  const Range data = data_of(span);
  if (bytes < kLeastToRemap && (data.bytes < kLeastToRemapSparse || contents::looks_filled(data))) return false;
  if (spans::has_warm(span.shard, std::max(bytes, data.bytes / 2 * 3))) return false;
  const bool is_dense = will_be_filled(span, bytes);
  return spans::remap(span, align_up(bytes + bytes / 4, std::min(std::bit_floor(bytes / 2), kChunk)), is_dense) ||
         spans::remap(span, whole_pages(bytes), is_dense);
}

// `bytes` is from the span's start.
bool grow(Span& span, size_t bytes, Moving moving) {
  if (bytes <= span.range.bytes) return true;
  const size_t whole = align_up(bytes, unit_for(bytes));
  const bool opens_chunk = align_up(span.range.end(), kChunk) < span.range.start + whole;
  return (!span.is(SpanKind::kMapped) && spans::grow(span, whole, opens_chunk && will_be_filled(span, bytes))) ||
         (moving == Moving::kAllowed && move_to_grow(span, bytes));
}

// A mapping would lose its tail and fault it in again at each swing, so one that glibc would keep is copied to a span.
bool shrink(Span& span, size_t bytes) {
  if (span.is(SpanKind::kMapped))
    return data_of(span).bytes >= kHugeBlock && bytes >= kLeastToRemap && spans::remap(span, whole_pages(bytes), false);
  bytes = align_up(bytes, unit_for(bytes));
  return bytes >= span.range.bytes || spans::shrink(span, bytes);
}

}  // namespace

spans::Taken allocate(size_t shard, size_t size, size_t alignment, Fill fill) {
  if (size >= kImpossibleSize || alignment >= kImpossibleSize) return {};
  size = std::max<size_t>(size, 1);
  const size_t bytes = align_up(span_bytes_for(size, alignment), unit_for(size));
  const bool may_map = alignment <= os::page_size() && bytes > 4 * kGranule;

  spans::Taken taken;
  if (may_map && size >= kHugeBlock && (size > kLargestSpan || sparse.bytes != 0)) {
    taken.span =
        spans::map(shard, whole_pages(bytes), size > kLargestSpan ? spans::Need::kToFit : spans::Need::kToSave);
  }
  bool is_mapped = taken.span != nullptr;
  if (!is_mapped) {
    taken = spans::take({.bytes = bytes,
                         .shard = shard,
                         .block_bytes = size,
                         .alignment = std::max(alignment, unit_for(size)),
                         .is_growing = fill == Fill::kGrowing && bytes < kLargestSpan,
                         .is_zeroed = fill == Fill::kZero});
    is_mapped = taken.span == nullptr;
    if (is_mapped && may_map) taken.span = spans::map(shard, whole_pages(bytes), spans::Need::kToFit);
  }
  if (taken.span == nullptr) return {};

  Span& span = *taken.span;
  span.offset = alignment <= kCacheLine ? offset_for(span.range.start, kPageUnit) : 0;
  if (fill == Fill::kZero) zero(taken.written.overlap({span.first_block(), size}));
  new (span.use.data()) LargeBlock{};
  span.kind.store(is_mapped ? SpanKind::kMapped : SpanKind::kLarge, kRelease);
  set_usable_bytes(span, usable_for(size));
  return taken;
}

void free(Span& span) {
  const Range data = data_of(span);
  Relaxed<uint32_t>& largest = account.largest_freed[span.shard];
  if (data.bytes < kHugeBlock && data.bytes > largest) largest = static_cast<uint32_t>(data.bytes);
  if (data.bytes >= kHugeBlock && data.bytes <= kLargestSpan) judge_huge_block(data);
  evidence::end_trial(span, data);
  if (!span.is(SpanKind::kMapped)) return spans::give(span);
  set_usable_bytes(span, 0);
  const bool is_worth_keeping = data.bytes <= kLargestSpan && data.bytes != sparse.bytes;
  spans::unmap(span, is_worth_keeping ? spans::Remains::kReused : spans::Remains::kUnmapped);
}

bool resize(Span& span, size_t size, Moving moving) {
  if (size >= kImpossibleSize) return false;
  const bool was_mapped = span.is(SpanKind::kMapped);
  const size_t bytes = span.offset + usable_for(size);
  if (!(usable_for(size) >= data_of(span).bytes ? grow(span, bytes, moving) : shrink(span, bytes))) return false;
  if (!was_mapped) LargeBlock::of(span).usable_bytes = 0;  // they were not counted among the mappings'
  set_usable_bytes(span, usable_for(size));
  LargeBlock::of(span).was_resized = true;
  return true;
}

// Only a huge block that looks sparse gets new pages. A page that reads as zero may be resident and in use each time,
// so for a block that glibc would clear in place, the faults could cost 30 times as much.
void zero(Range data) {
  if (data.bytes < kLeastToLookAt) {
    std::memset(pointer_to(data.start), 0, data.bytes);
  } else if (data.bytes < kHugeBlock || contents::looks_filled(data)) {
    contents::zero(data);
  } else {
    spans::zero_by_returning(data);
  }
}

}  // namespace arena::large

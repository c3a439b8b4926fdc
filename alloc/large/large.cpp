#include "large/large.hpp"

#include <cstring>

#include "spans/granule_bits.hpp"
#include "spans/huge_pages.hpp"

namespace arena::large {
namespace {

constexpr size_t kImpossibleSize = size_t{1} << (os::kAddressBits - 1);

// Blocks past this size get a mapping of their own, and are not kept for reuse.
constexpr size_t kLargestSpan = 256 * kMiB;

// From this size on, a block that grows is remapped and not copied. Lower, it would save copies and cost system calls.
constexpr size_t kLeastToRemap = 4 * kMiB;
size_t least_to_remap() { return terms.keeps_mappings ? SIZE_MAX : spans::least_mapping(kLeastToRemap); }

// Only a span of whole pages can be remapped, and a page may be larger than a granule.
size_t unit_for(size_t bytes) { return bytes < kLeastToRemap ? kGranule : std::max(kGranule, os::page_size()); }

size_t whole_pages(size_t bytes) { return align_up(bytes, os::page_size()); }

Range data_of(Span& span) { return {span.first_block(), LargeBlock::of(span).usable_bytes}; }

// Pages that are fresh from the kernel are zero already.
void zero_written(const Span& span, Range data) {
  for (Range rest = span.range; !rest.empty();) {
    const Range written = granule_bits::first_stretch(granule_bits::kWritten, rest);
    rest = Range::between(written.end(), rest.end());
    zero(written.overlap(data));
  }
}

// A block that was filled so far, and grows by no more than a few times that, will be filled again. Its last part is
// the newest, and so the least likely to hold what an earlier block left there. It may stop within its last huge page,
// which has to be a small share of it.
bool will_be_filled(Span& span, size_t bytes) {
  const Range data = data_of(span);
  return data.bytes >= 4 * kChunk && bytes / 4 <= data.bytes && huge_pages::are_allowed() &&
         huge_pages::looks_filled({data.start + data.bytes / 2, data.bytes / 8 * 3});
}

// A quarter more, so that growth in small steps makes few system calls. It is only address space until it is used.
bool remap_to_grow(Span& span, size_t bytes, bool is_dense) {
  return spans::remap(span, align_up(bytes + bytes / 4, kChunk), is_dense) ||
         spans::remap(span, whole_pages(bytes), is_dense);
}

// `bytes` is from the span's start.
bool resize_mapped(Span& span, size_t bytes, Moving moving) {
  if (bytes > span.range.bytes)
    return moving == Moving::kAllowed && remap_to_grow(span, bytes, will_be_filled(span, bytes));
  if (span.range.start + bytes >= data_of(span).end()) return true;
  return bytes >= least_to_remap() && spans::remap(span, whole_pages(bytes), false);
}

bool resize_span(Span& span, size_t bytes, Moving moving) {
  bytes = align_up(bytes, unit_for(bytes));
  if (bytes <= span.range.bytes) return bytes + kGranule >= span.range.bytes || spans::shrink(span, bytes);
  const bool is_dense = bytes / kChunk != span.range.bytes / kChunk && will_be_filled(span, bytes);
  if (spans::grow(span, bytes, is_dense)) return true;

  // Copying to pages that are resident costs less than the faults on new ones.
  return moving == Moving::kAllowed && bytes >= least_to_remap() && !spans::has_warm(span.shard, 2 * bytes) &&
         remap_to_grow(span, bytes, is_dense || will_be_filled(span, bytes));
}

}  // namespace

spans::Taken allocate(size_t shard, size_t size, size_t alignment, Fill fill) {
  if (size >= kImpossibleSize || alignment >= kImpossibleSize) return {};
  size = std::max<size_t>(size, 1);
  const size_t bytes = align_up(span_bytes_for(size, alignment), unit_for(size));
  const bool may_map = alignment <= os::page_size() && bytes > 4 * kGranule && !terms.keeps_mappings;

  spans::Taken taken;
  if (size <= kLargestSpan || !may_map) {
    taken = spans::take(
        {.bytes = bytes,
         .shard = shard,
         .block_bytes = size,
         .alignment = std::max(alignment, unit_for(size)),
         .room = fill == Fill::kGrowing && bytes < kLargestSpan ? std::max(bytes, std::min(3 * bytes, kMiB)) : 0,
         .tolerance = unit_for(size) == kGranule ? bytes / 4 : 0,
         .is_zeroed = fill == Fill::kZero});
  }
  const bool is_mapped = taken.span == nullptr;
  if (is_mapped && may_map) taken.span = spans::map(shard, whole_pages(bytes));
  if (taken.span == nullptr) return {};

  Span& span = *taken.span;
  span.offset = alignment <= kCacheLine ? offset_for(span.range.start, kPageUnit) : 0;
  if (fill == Fill::kZero && !is_mapped) zero_written(span, {span.first_block(), size});
  new (span.use.data()) LargeBlock{};
  span.kind.store(is_mapped ? SpanKind::kMapped : SpanKind::kLarge, kRelease);
  set_usable_bytes(span, usable_for(size));
  return taken;
}

void free(Span& span) {
  constexpr size_t kLeastToLookAt = 32 * kMiB;  // glibc keeps no such block, so a wrong guess is no slower than it
  if (span.range.bytes >= kLeastToLookAt && !huge_pages::looks_filled(data_of(span)))
    account.untouched.add(span.range.bytes);
  if (!span.is(SpanKind::kMapped)) {
    huge_pages::judge(span, data_of(span));
    return spans::give(span);
  }
  set_usable_bytes(span, 0);
  spans::unmap(span, span.range.bytes <= kLargestSpan ? spans::Remains::kReused : spans::Remains::kUnmapped);
}

bool resize(Span& span, size_t size, Moving moving) {
  if (size >= kImpossibleSize) return false;
  const bool was_mapped = span.is(SpanKind::kMapped);
  const size_t bytes = span.offset + usable_for(size);
  if (!(was_mapped ? resize_mapped(span, bytes, moving) : resize_span(span, bytes, moving))) return false;
  if (!was_mapped) LargeBlock::of(span).usable_bytes = 0;  // they were not counted among the mappings'
  set_usable_bytes(span, usable_for(size));
  return true;
}

void set_usable_bytes(Span& span, size_t bytes) {
  Relaxed<size_t>& usable = LargeBlock::of(span).usable_bytes;
  if (span.is(SpanKind::kMapped)) account.mapping_live.add(bytes - usable);
  usable = bytes;
}

// A page that holds data is resident, and clearing it costs no memory. One that reads as zero needs nothing, but may
// have cost a fault; after a few of those the rest goes back to the kernel instead.
void zero(Range data) {
  constexpr size_t kLeastToLookAt = 64 * kKiB;
  constexpr size_t kMostEmptyPages = 3;
  const auto clear = [](Range range) { std::memset(pointer_to(range.start), 0, range.bytes); };
  if (data.bytes < kLeastToLookAt || terms.keeps_pages) return clear(data);

  const size_t page_size = os::page_size();
  const auto first_page = [&] { return data.overlap({align_down(data.start, page_size), page_size}); };
  const auto skip = [&](size_t bytes) { data = Range::between(std::min(data.start + bytes, data.end()), data.end()); };
  for (size_t filled = 0, empty_pages = 0; !data.empty();) {
    // A full table gets few looks, and one call of memset, which is fastest on long ranges.
    const uintptr_t start = data.start;
    while (huge_pages::holds_data(first_page()))
      skip(first_page().bytes + align_down((filled + data.start - start) / 4, page_size));
    clear(Range::between(start, data.start));
    filled += data.start - start;

    const Range pages = data.inner(page_size);
    if (++empty_pages % kMostEmptyPages != 0 || empty_pages * page_size <= filled / 4 || pages.bytes < kLeastToLookAt) {
      skip(first_page().bytes);
    } else if (spans::return_pages(pages)) {
      skip(pages.end() - data.start);
    } else {
      return clear(data);
    }
  }
}

void copy(uintptr_t to, Range from) {
  const size_t page_size = os::page_size();
  const auto page_at = [&](uintptr_t address) {
    return Range::between(address, std::min(align_down(address, page_size) + page_size, from.end()));
  };
  for (uintptr_t start = from.start, end = start; start < from.end(); start = end) {
    while (huge_pages::holds_data(page_at(end)))
      end = std::min(page_at(end).end() + align_down((end - start) / 4, page_size), from.end());
    std::memcpy(pointer_to(to + (start - from.start)), pointer_to(start), end - start);
    for (start = end; end < from.end() && !huge_pages::holds_data(page_at(end));) end = page_at(end).end();
    zero({to + (start - from.start), end - start});
  }
}

}  // namespace arena::large

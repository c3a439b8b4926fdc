#include "spans/large.hpp"

#include <cstring>
#include <utility>

#include "spans/huge_pages.hpp"
#include "spans/marks.hpp"
#include "spans/spans.hpp"

namespace arena::large {
namespace {

constexpr size_t kImpossibleSize = size_t{1} << os::kAddressBits;

// From this size on, asking the kernel whether pages are resident costs nothing beside clearing them.
constexpr size_t kLeastToAskAbout = kMiB;

// Relaxed: they are for statistics, which may not read a block's record.
alignas(kCacheLine) constinit std::array<Atomic<size_t>, 2> live{};

Atomic<size_t>& live_in(SpanKind kind) { return live[kind == SpanKind::kMapped ? 1 : 0]; }

size_t whole_pages(size_t size) { return align_up(size, os::page_size()); }

// Pages that are fresh from the kernel are zero, and writing to them would make them resident.
void zero(Range granules, size_t size) {
  for (Range rest = granules; !rest.empty();) {
    const Range run = marks::first_run(marks::kWritten, rest);
    rest = Range::between(run.end(), rest.end());

    const Range data = run.overlap({granules.start, size});
    const Range pages = data.inner(os::page_size());
    if (pages.bytes >= kLeastToAskAbout && !is_dense(pages) && spans::return_pages(pages)) {
      std::memset(pointer_to(data.start), 0, pages.start - data.start);
      std::memset(pointer_to(pages.end()), 0, data.end() - pages.end());
    } else {
      std::memset(pointer_to(data.start), 0, data.bytes);
    }
  }
}

bool remap(Span& span, size_t size) {
  // A quarter more, so that growth in small steps makes few system calls. It is only address space until it is used.
  const size_t used = LargeBlock::of(span).usable_bytes;
  set_usable_bytes(span, 0);  // the span's kind may change
  const bool remapped =
      spans::remap(span, align_up(size + size / 4, kChunk), used) || spans::remap(span, whole_pages(size), used);
  set_usable_bytes(span, used);
  return remapped;
}

bool resize_mapped(Span& span, size_t size) {
  if (size > span.range.bytes) return remap(span, size);
  if (whole_pages(size) >= LargeBlock::of(span).usable_bytes) return true;
  return size >= spans::least_mapping() && spans::remap(span, whole_pages(size), 0);
}

bool resize_span(Span& span, size_t size) {
  const size_t bytes = align_up(size, kGranule);
  if (bytes == span.range.bytes || spans::resize(span, bytes)) return true;
  // Copying to pages that are resident costs less than the faults on new ones.
  return bytes > span.range.bytes && size >= spans::least_mapping() && !spans::has_warm(bytes) && remap(span, size);
}

}  // namespace

Span* allocate(size_t size, size_t alignment, Fill fill) {
  if (size >= kImpossibleSize || alignment >= kImpossibleSize) return nullptr;
  size = std::max<size_t>(size, 1);
  Span* span = nullptr;
  if (size > spans::kLargestSpan && alignment <= os::page_size()) {
    span = spans::map(whole_pages(size));
  } else {
    const size_t bytes = align_up(size, kGranule);
    span = spans::take({.bytes = bytes,
                        .kind = SpanKind::kLarge,
                        .alignment = std::max(alignment, kGranule),
                        .room = fill == Fill::kGrowing && bytes < spans::least_mapping() ? bytes : 0})
               .span;
    if (span != nullptr && fill == Fill::kZero) zero(span->range, size);
  }
  if (span == nullptr) return nullptr;
  new (span->use.data()) LargeBlock{};
  set_size(*span, size);
  return span;
}

void free(Span& span) {
  set_usable_bytes(span, 0);
  if (span.is(SpanKind::kMapped)) {
    spans::unmap(span);
  } else {
    spans::give(span);
  }
}

bool resize(Span& span, size_t size) {
  if (size >= kImpossibleSize) return false;
  if (!(span.is(SpanKind::kMapped) ? resize_mapped(span, size) : resize_span(span, size))) return false;
  set_size(span, size);
  return true;
}

void set_size(Span& span, size_t size) { set_usable_bytes(span, std::min(whole_pages(size), span.range.bytes)); }

void set_usable_bytes(Span& span, size_t bytes) {
  const size_t before = std::exchange(LargeBlock::of(span).usable_bytes, bytes);
  if (bytes != before) live_in(span.kind.load(kRelaxed)).fetch_add(bytes - before, kRelaxed);
}

size_t live_bytes(SpanKind kind) { return live_in(kind).load(kRelaxed); }

}  // namespace arena::large

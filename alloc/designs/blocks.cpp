#include "designs/blocks.hpp"

#include <cstring>

#include "designs/delivery.hpp"
#include "designs/lifecycle.hpp"
#include "designs/private_heap.hpp"
#include "designs/upkeep.hpp"
#include "spans/marks.hpp"

namespace arena::blocks {
namespace {

[[gnu::noinline]] void free_large(Span& span) {
  const LargeBlock& block = LargeBlock::of(span);
  const bool is_plain = block.sample == nullptr && block.private_heap == nullptr && span.is(SpanKind::kLarge);
  if (is_plain && this_thread.heap != nullptr && span.range.bytes <= LargeCache::kLargest) {
    const ThreadHeap::Stay stay(*this_thread.heap);
    this_thread.heap->large_cache().give(span);
  } else {
    if (block.sample != nullptr) forget_sample(span);
    if (auto* heap = static_cast<PrivateHeap*>(block.private_heap)) heap->forget_large(span);
    large::free(span);
  }
  upkeep::read_clock_soon();
}

}  // namespace

uintptr_t allocate(size_t size, size_t alignment, Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  if (!size_class) {
    const Span* span = allocate_large(size, alignment, fill);
    return span == nullptr ? 0 : span->range.start;
  }
  lifecycle::note_allocation();
  return upkeep::with_second_try(size, [&] {
    const auto [block, is_zero] = design->allocate(*size_class);
    if (fill == Fill::kZero && block != 0 && !is_zero) std::memset(pointer_to(block), 0, size);
    return block;
  });
}

Span* allocate_large(size_t size, size_t alignment, Fill fill) {
  lifecycle::note_allocation();
  return upkeep::with_second_try(size, [&] {
    const bool may_be_cached = size <= LargeCache::kLargest && fill == Fill::kAnything && alignment <= kGranule;
    if (ThreadHeap* heap = design->heap_for_large(); heap != nullptr && (may_be_cached || heap->hoards)) {
      const ThreadHeap::Stay stay(*heap);
      if (Span* span = may_be_cached ? heap->large_cache().take(size) : nullptr) return span;
      heap->make_way_for(size);
    }
    has_refilled = true;
    return large::allocate(size, alignment, fill);
  });
}

Span& span_of(uintptr_t block) {
  Span* span = page_map::span_at(block);
  if (span == nullptr || block % kBlockAlignment != 0 || block >= bit(os::kAddressBits)) stop_foreign_pointer(block);
  const SpanKind kind = span->kind.load(kRelaxed);
  if (kind == SpanKind::kSlab ? span->range.contains(block)
                              : (kind == SpanKind::kLarge || kind == SpanKind::kMapped) && span->range.start == block) {
    return *span;
  }
  if (kind == SpanKind::kInHand && span->range.start == block) stop_double_free(block);
  // A block's first free may have released its span. The map's entry is then stale, but the marks are not.
  if (marks::any(marks::kResident, Range{block, 1}.outer(kGranule))) stop_double_free(block);
  stop_foreign_pointer(block);
}

void free(Span& span, uintptr_t block) {
  if (!span.is(SpanKind::kSlab)) return free_large(span);
  Slab& slab = Slab::of(span);
  if (is_private(span)) return delivery::deliver(slab, slab.run_of(block));
  lifecycle::note_free();
  design->free(slab, block);
}

bool is_private(Span& span) {
  return span.is(SpanKind::kSlab) ? Slab::of(span).owner.load(kAcquire)->kind == HeapKind::kPrivate
                                  : LargeBlock::of(span).private_heap != nullptr;
}

uintptr_t resize(Span& span, uintptr_t block, size_t size) {
  if (span.is(SpanKind::kSlab)) {
    Slab::of(span).check_block(block);
    return still_fits(size, usable_size(span)) ? block : 0;
  }
  return size > kLargestInSlab / 2 && !is_private(span) && large::resize(span, size) ? span.range.start : 0;
}

}  // namespace arena::blocks

#include "designs/private_heap.hpp"

#include <cstring>

#include "designs/upkeep.hpp"
#include "spans/bookkeeping.hpp"

namespace arena {
namespace {

constinit bookkeeping::Pool<PrivateHeap> pool;

}  // namespace

PrivateHeap* PrivateHeap::create(size_t byte_limit) {
  const os::Guard guard(lock);
  PrivateHeap* heap = pool.take();
  if (heap == nullptr) return nullptr;
  heap->kind = HeapKind::kPrivate;
  heap->byte_limit_ = byte_limit == 0 ? SIZE_MAX : byte_limit;
  return heap;
}

void PrivateHeap::destroy() {
  reset();
  const os::Guard guard(lock);
  pool.give(*this);
}

void PrivateHeap::reset() {
  inbox.take();
  bins_ = {};
  release_all();
  List<Span> large;
  {
    const os::Guard guard(lock);
    large = std::exchange(large_, {});
    large_bytes_.store(0, kRelaxed);
  }
  while (Span* span = large.front()) {
    large.remove(*span);
    large::free(*span);
  }
}

uintptr_t PrivateHeap::allocate(size_t size, size_t alignment, Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  if (!size_class) return allocate_large(size, alignment, fill);

  Bin& bin = bins_[index_of(*size_class)];
  if (bin.empty()) {
    collect();
    const ClassShape& shape = shape_of(*size_class);
    const size_t most = std::min(room_for(shape.block_bytes) / shape.block_bytes, kWordBits);
    if (most == 0) return 0;
    upkeep::with_second_try(size, [&] {
      refill(bin, *size_class, shape.cached, most);
      return !bin.empty();
    });
  }
  const auto [block, is_zero] = bin.allocate();
  if (block != 0 && fill == Fill::kZero && !is_zero) std::memset(pointer_to(block), 0, size);
  return block;
}

uintptr_t PrivateHeap::allocate_large(size_t size, size_t alignment, Fill fill) {
  if (size > PTRDIFF_MAX) return 0;
  const size_t bytes = align_up(std::max<size_t>(size, 1), os::page_size());
  if (room_for(bytes) < bytes) return 0;
  Span* span = upkeep::with_second_try(size, [&] { return large::allocate(size, alignment, fill); });
  if (span == nullptr) return 0;
  LargeBlock::of(*span).private_heap = this;
  const os::Guard guard(lock);
  large_.push_back(*span);
  large_bytes_.fetch_add(LargeBlock::of(*span).usable_bytes, kRelaxed);
  return span->range.start;
}

bool PrivateHeap::resize_large(Span& span, size_t size) {
  if (size > PTRDIFF_MAX) return false;
  const size_t before = LargeBlock::of(span).usable_bytes;
  const size_t growth = subtract_or_zero(align_up(size, os::page_size()), before);
  if (room_for(growth) < growth || !large::resize(span, size)) return false;
  large_bytes_.fetch_add(LargeBlock::of(span).usable_bytes - before, kRelaxed);
  return true;
}

void PrivateHeap::forget_large(Span& span) {
  const os::Guard guard(lock);
  large_.remove(span);
  large_bytes_.fetch_sub(LargeBlock::of(span).usable_bytes, kRelaxed);
}

void PrivateHeap::collect() {
  Chain::unpack(inbox.take(), [this](Slab& slab, Run run) { put(slab, run); });
}

size_t PrivateHeap::room() const { return subtract_or_zero(byte_limit_, used_bytes() + large_bytes_.load(kRelaxed)); }

// Blocks in bins count as used, which keeps the limit off the fast path. They are put back before anything is refused.
size_t PrivateHeap::room_for(size_t bytes) {
  if (room() < bytes) {
    collect();
    flush(bins_);
  }
  return room();
}

}  // namespace arena

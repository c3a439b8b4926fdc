#include "heaps/private_heap.hpp"

#include <cstring>

#include "heaps/heaps.hpp"
#include "spans/bookkeeping.hpp"

namespace arena {

PrivateHeap* PrivateHeap::create(size_t byte_limit, size_t shard) {
  PrivateHeap* heap = nullptr;
  {
    const os::Guard guard(registry_lock);
    if (spare != nullptr) heap = std::exchange(spare, spare->next_spare_);
  }
  if (heap == nullptr) {
    heap = bookkeeping::make<PrivateHeap>();
    if (heap == nullptr) return nullptr;
    const os::Guard guard(registry_lock);
    Heaps::enter(*heap, HeapKind::kPrivate, shard);
  }
  heap->byte_limit_ = byte_limit == 0 ? SIZE_MAX : byte_limit;
  heap->sees_frees = heap->has_limit();
  return heap;
}

void PrivateHeap::destroy() {
  reset();
  const os::Guard guard(registry_lock);
  next_spare_ = std::exchange(spare, this);
}

void PrivateHeap::reset() {
  List<Span> blocks;
  {
    const os::Guard guard(lock);
    drop_everything();
    blocks = std::exchange(large_blocks_, {});
  }
  counted_bytes_.take();
  while (Span* span = blocks.front()) {
    blocks.remove(*span);
    account.note_live(-static_cast<ptrdiff_t>(LargeBlock::of(*span).usable_bytes));
    large::free(*span);
  }
}

bool PrivateHeap::has_room_for(size_t size, size_t alignment) {
  if (const std::optional<SizeClass> size_class = class_for(size, alignment)) {
    return bin(*size_class).has_run() || find_room(shape_of(*size_class).block_bytes);
  }
  return size <= PTRDIFF_MAX && find_room(large::usable_for(std::max<size_t>(size, 1)));
}

uintptr_t PrivateHeap::allocate(size_t size, size_t alignment, Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  if (!size_class) {
    Span* span = large::allocate(shard, size, alignment, fill).span;
    if (span == nullptr) return 0;
    LargeBlock::of(*span).private_heap = this;
    const size_t bytes = LargeBlock::of(*span).usable_bytes;
    account.note_live(static_cast<ptrdiff_t>(bytes));
    counted_bytes_.add(bytes);
    const os::Guard guard(lock);
    large_blocks_.push_back(*span);
    return span->first_block();
  }

  if (!bin(*size_class).has_run() && !refill(*size_class)) return 0;
  const auto [block, is_zero] = bin(*size_class).allocate();
  if (fill == Fill::kZero && !is_zero) std::memset(pointer_to(block), 0, size);
  return block;
}

// A run counts as live from the start, which keeps the limit off the fast path.
bool PrivateHeap::refill(SizeClass size_class) {
  Bin& its = bin(size_class);
  if (!its.refill()) {
    its.width = width_for(kLongestRun, size_class);
    const os::Guard guard(lock);
    if (!serve(its, size_class, this)) return false;
  }
  if (!has_limit()) return true;
  const size_t block_bytes = shape_of(size_class).block_bytes;
  its.shorten_run(room() / block_bytes);
  counted_bytes_.add(its.blocks_in_run() * block_bytes);
  return true;
}

bool PrivateHeap::find_room(size_t bytes) {
  if (room() >= bytes) return true;
  for_each_class([this](SizeClass size_class) {
    Bin& its = bin(size_class);
    if (!its.has_run()) return;
    counted_bytes_.subtract(its.blocks_in_run() * shape_of(size_class).block_bytes);
    its.shorten_run(0);
  });
  return room() >= bytes;
}

bool PrivateHeap::resize_large(Span& span, size_t size) {
  if (size > PTRDIFF_MAX) return false;
  const size_t before = LargeBlock::of(span).usable_bytes;
  if (!find_room(subtract_or_zero(large::usable_for(size), before)) || !large::resize(span, size)) return false;
  const size_t change = LargeBlock::of(span).usable_bytes - before;
  counted_bytes_.add(change);
  account.note_live(static_cast<ptrdiff_t>(change));
  return true;
}

void PrivateHeap::forget_large(Span& span) {
  counted_bytes_.subtract(LargeBlock::of(span).usable_bytes);
  const os::Guard guard(lock);
  large_blocks_.remove(span);
}

}  // namespace arena

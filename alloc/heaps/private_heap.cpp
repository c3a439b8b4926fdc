#include "heaps/private_heap.hpp"

#include <cstring>

#include "spans/bookkeeping.hpp"

namespace arena {

PrivateHeap* PrivateHeap::create(size_t byte_limit, size_t shard) {
  PrivateHeap* heap = nullptr;
  {
    const os::Guard guard(lock);
    if (spare != nullptr) heap = std::exchange(spare, spare->next_spare_);
  }
  if (heap == nullptr) heap = bookkeeping::make<PrivateHeap>();
  if (heap == nullptr) return nullptr;
  if (heap->kind != HeapKind::kPrivate) heap->kind = HeapKind::kPrivate;  // a late sender may be reading it
  heap->shard = static_cast<uint8_t>(shard);
  heap->byte_limit_ = byte_limit == 0 ? SIZE_MAX : byte_limit;
  return heap;
}

void PrivateHeap::destroy() {
  reset();
  const os::Guard guard(lock);
  next_spare_ = std::exchange(spare, this);
}

void PrivateHeap::reset() {
  drop_everything();
  List<Span> large;
  {
    const os::Guard guard(lock);
    large = std::exchange(large_, {});
    account.note_live(-static_cast<ptrdiff_t>(large_bytes_.take()));
  }
  while (Span* span = large.front()) {
    large.remove(*span);
    large::free(*span);
  }
}

bool PrivateHeap::has_room_for(size_t size, size_t alignment) {
  if (const std::optional<SizeClass> size_class = class_for(size, alignment)) {
    return !bin(*size_class).empty() || make_room(shape_of(*size_class).block_bytes);
  }
  return size <= PTRDIFF_MAX && make_room(large::usable_for(std::max<size_t>(size, 1)));
}

uintptr_t PrivateHeap::allocate(size_t size, size_t alignment, Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  if (!size_class) {
    Span* span = large::allocate(shard, size, alignment, fill).span;
    if (span == nullptr) return 0;
    LargeBlock::of(*span).private_heap = this;
    const size_t bytes = LargeBlock::of(*span).usable_bytes;
    account.note_live(static_cast<ptrdiff_t>(bytes));
    const os::Guard guard(lock);
    large_.push_back(*span);
    large_bytes_.add(bytes);
    return span->first_block();
  }

  if (bin(*size_class).empty()) {
    Budget budget(Budget::kSlice / 2);
    collect(budget);
    const size_t most = std::min(room() / shape_of(*size_class).block_bytes, kWordBits);
    Supply supply = take(*size_class, most);
    if (supply.run.blocks == 0 && add_slab(*size_class).slab != nullptr) supply = take(*size_class, most);
    if (supply.run.blocks == 0) return 0;
    refill(*size_class, supply);
  }
  const auto [block, is_zero] = bin(*size_class).allocate();
  if (fill == Fill::kZero && !is_zero) std::memset(pointer_to(block), 0, size);
  return block;
}

bool PrivateHeap::resize_large(Span& span, size_t size) {
  if (size > PTRDIFF_MAX) return false;
  const size_t before = LargeBlock::of(span).usable_bytes;
  if (!make_room(subtract_or_zero(large::usable_for(size), before)) || !large::resize(span, size)) return false;
  const size_t change = LargeBlock::of(span).usable_bytes - before;
  large_bytes_.add(change);
  account.note_live(static_cast<ptrdiff_t>(change));
  return true;
}

void PrivateHeap::forget_large(Span& span) {
  const os::Guard guard(lock);
  large_.remove(span);
  large_bytes_.subtract(LargeBlock::of(span).usable_bytes);
}

size_t PrivateHeap::room() const { return subtract_or_zero(byte_limit_, live_bytes() + large_bytes_); }

// Blocks in bins count as used, which keeps the limit off the fast path. They are put back before anything is refused.
bool PrivateHeap::make_room(size_t bytes) {
  if (room() >= bytes) return true;
  Budget budget = Budget::endless();
  collect(budget);
  flush(budget);
  return room() >= bytes;
}

void PrivateHeap::before_fork() { lock.drain(); }

// A heap whose list was torn was in use by a thread that the child does not have.
void PrivateHeap::after_fork_in_child() {
  if (lock.reclaim()) spare = nullptr;
}

}  // namespace arena

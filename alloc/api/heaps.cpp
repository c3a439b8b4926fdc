// The exported functions of private heaps.
#include <cerrno>
#include <cstring>

#include "api/calls.hpp"
#include "front/blocks.hpp"
#include "front/fast_path.hpp"
#include "front/slow_call.hpp"
#include "heaps/private_heap.hpp"
#include "include/arena.h"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

PrivateHeap& heap_of(arena_heap* handle) { return *reinterpret_cast<PrivateHeap*>(handle); }

[[gnu::noinline]] void* allocate(arena_heap* heap, size_t size, size_t alignment, Fill fill) {
  const uintptr_t block = blocks::allocate(heap_of(heap), size, alignment, fill);
  return block == 0 ? api::fail(ENOMEM) : pointer_to(block);
}

// The span is a slab or a large block.
bool is_own(arena_heap* heap, Span& span) {
  return span.is(SpanKind::kSlab) ? heap_of(heap).has(Slab::of(span))
                                  : LargeBlock::of(span).private_heap == &heap_of(heap);
}

// The block's address if it could be given the new size without copying, else 0.
uintptr_t resize_own(arena_heap* heap, Span& span, uintptr_t block, size_t size) {
  if (span.is(SpanKind::kSlab)) return blocks::resize(span, block, size);
  if (this_thread.is_inside) return 0;
  const SlowCall call(size);
  return size > kLargestInSlab && heap_of(heap).resize_large(span, size) ? span.first_block() : 0;
}

}  // namespace

extern "C" {

arena_heap* arena_heap_create(size_t byte_limit) {
  PrivateHeap* heap = nullptr;
  if (!this_thread.is_inside) {
    const Inside inside;
    heap = PrivateHeap::create(byte_limit, this_thread.seat.shard);
  }
  return static_cast<arena_heap*>(heap == nullptr ? api::fail(ENOMEM) : heap);
}

void* arena_heap_malloc(arena_heap* heap, size_t size) {
  if (size <= kLargestInSlab) [[likely]] {
    Bin& bin = heap_of(heap).bin(class_of(size));
    if (bin.has_run()) return pointer_to(bin.take());
  }
  return allocate(heap, size, kBlockAlignment, Fill::kAnything);
}

void* arena_heap_calloc(arena_heap* heap, size_t count, size_t size) {
  return allocate(heap, api::product(count, size), kBlockAlignment, Fill::kZero);
}

void* arena_heap_aligned_alloc(arena_heap* heap, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment)) return api::fail(EINVAL);
  if (alignment <= kBlockAlignment) return arena_heap_malloc(heap, size);
  return allocate(heap, size, alignment, Fill::kAnything);
}

void* arena_heap_realloc(arena_heap* heap, void* block, size_t size) {
  if (block == nullptr) return arena_heap_malloc(heap, size);
  if (size == 0) {
    arena_heap_free(heap, block);
    return nullptr;
  }
  const size_t usable = api::usable_size(block);
  Span& span = blocks::span_of(address_of(block));
  const bool is_heaps = is_own(heap, span);
  const uintptr_t resized = is_heaps ? resize_own(heap, span, address_of(block), size) : 0;
  if (resized != 0) return pointer_to(resized);
  void* moved = allocate(heap, size, kBlockAlignment, size > usable ? Fill::kGrowing : Fill::kAnything);
  if (moved == nullptr) return is_heaps && size <= usable ? block : nullptr;
  std::memcpy(moved, block, std::min(size, usable));
  arena_heap_free(heap, block);
  return moved;
}

void arena_heap_free(arena_heap* heap, void* block) {
  const auto miss = [=](auto&... /*slab and flag*/) { api::free(block); };
  fast::free_in(page_map::span_at(address_of(block)), address_of(block), &heap_of(heap), miss, miss);
}

void arena_heap_reset(arena_heap* heap) {
  if (this_thread.is_inside) return;
  const SlowCall call(heap_of(heap).held_bytes());
  heap_of(heap).reset();
}

void arena_heap_destroy(arena_heap* heap) {
  if (heap == nullptr || this_thread.is_inside) return;
  const SlowCall call(heap_of(heap).held_bytes());
  heap_of(heap).destroy();
}

}  // extern "C"

#include "front/blocks.hpp"

#include <cstring>

#include "front/lifecycle.hpp"
#include "front/reentry.hpp"
#include "front/slow_call.hpp"

namespace arena::blocks {
namespace {

// Memory or address space that lies free elsewhere may be just what a failed attempt was missing.
template <typename Attempt>
auto with_second_try(size_t size, Attempt attempt) {
  auto result = attempt();
  if (!result && size < bit(os::kAddressBits - 1)) [[unlikely]] {
    returning::make_room(this_thread.seat.cache);
    result = attempt();
  }
  return result;
}

// Runs `step` in the thread's home heap if its gate is open and that heap's lock is free. That leaves nothing for
// returning/ to do.
template <typename Step>
auto in_home_heap(Step step) {
  const ThreadCache* cache = this_thread.seat.cache;
  decltype(step(*cache->home)) result{};
  if (cache == nullptr || cache->home == nullptr || !cache->is_open() || this_thread.is_inside) return result;
  const Inside inside;
  if (!cache->home->lock.try_lock()) return result;
  result = step(*cache->home);
  cache->home->lock.unlock();
  return result;
}

// Runs `step` in the home heap of a thread that is in a slow call, and waits for the lock. The thread passes its gate,
// which shows that it is awake.
template <typename Step>
auto in_home_of(ThreadCache& cache, Step step) {
  const ThreadCache::Stay stay(cache);
  const os::Guard guard(cache.home->lock);
  return step(*cache.home);
}

// A block from the home heap's cache, or none.
struct Reused {
  Span* span = nullptr;
  bool is_one_of_few = false;
};

Reused reuse(Heap& home, size_t size, size_t alignment) {
  Span* span = home.reuse_large(size, alignment);
  return {span, home.cached_large_bytes() < kChunk};
}

// Writing zeros is quicker than looking for data. That the pages of a few blocks become resident costs little.
Span* cleared(Reused reused, size_t size, Fill fill) {
  const Range data{reused.span->first_block(), size};
  if (fill == Fill::kZero && reused.is_one_of_few) std::memset(pointer_to(data.start), 0, size);
  if (fill == Fill::kZero && !reused.is_one_of_few) large::zero(data);
  return reused.span;
}

bool suits_cache(size_t size, Fill fill) { return size < kHugeBlock && fill != Fill::kGrowing; }

Span* take_large(size_t size, size_t alignment, Fill fill, bool has_tried_cache) {
  ThreadCache* cache = design->cache_for_large(this_thread.seat);
  if (cache != nullptr && suits_cache(size, fill) && !has_tried_cache) {
    const Reused reused = in_home_of(*cache, [=](Heap& home) { return reuse(home, size, alignment); });
    if (reused.span != nullptr) return cleared(reused, size, fill);
  }
  const spans::Taken taken = large::allocate(this_thread.seat.shard, size, alignment, fill);
  if (taken.span == nullptr) return nullptr;
  account.note_live(static_cast<ptrdiff_t>(usable_size(*taken.span)));
  if (cache != nullptr && taken.new_bytes != 0) in_home_of(*cache, [](Heap& home) { home.empty_caches(); });
  return taken.span;
}

// If the gate is open, free_large() has tried the cache already.
[[gnu::noinline]] void give_large(Span& span) {
  const size_t bytes = usable_size(span);
  const SlowCall call(bytes);
  if (auto* heap = static_cast<PrivateHeap*>(LargeBlock::of(span).private_heap)) {
    heap->forget_large(span);
  } else if (ThreadCache* own = this_thread.seat.cache; own != nullptr && own->home != nullptr && !own->is_open()) {
    if (in_home_of(*own, [&](Heap& home) { return home.keep_large(span); })) return;
  }
  account.note_live(-static_cast<ptrdiff_t>(bytes));
  large::free(span);
}

void free_large(Span& span) {
  const bool may_be_kept = LargeBlock::of(span).private_heap == nullptr && LargeCache::suits(span);
  if (!may_be_kept || !in_home_heap([&](Heap& home) { return home.keep_large(span); })) give_large(span);
}

// Null for a block of the process's heap. A private heap's slabs never leave it while they hold a block.
PrivateHeap* private_heap_of(const Slab& slab) {
  Heap* heap = slab.heap.load(kAcquire);
  return heap != nullptr && heap->kind == HeapKind::kPrivate ? static_cast<PrivateHeap*>(heap) : nullptr;
}

}  // namespace

uintptr_t allocate(size_t size, size_t alignment, Fill fill) {
  if (this_thread.is_inside) [[unlikely]] {
    return reentry::allocate(size, alignment);
  }
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  if (!size_class || fill == Fill::kGrowing) {
    const Span* span = allocate_large(size, alignment, fill);
    return span == nullptr ? 0 : span->first_block();
  }

  lifecycle::note_allocation();
  const SlowCall call;
  return with_second_try(size, [&] {
    const auto [block, is_zero] = design->allocate(this_thread.seat, *size_class);
    if (fill == Fill::kZero && block != 0 && !is_zero) std::memset(pointer_to(block), 0, size);
    return block;
  });
}

Span* allocate_large(size_t size, size_t alignment, Fill fill) {
  bool has_tried_cache = false;
  const auto ask = [&](Heap& home) { return has_tried_cache = true, reuse(home, size, alignment); };
  const Reused reused = suits_cache(size, fill) ? in_home_heap(ask) : Reused{};
  if (reused.span != nullptr) return cleared(reused, size, fill);
  lifecycle::note_allocation();
  const SlowCall call(size);
  return with_second_try(size, [=] { return take_large(size, alignment, fill, has_tried_cache); });
}

uintptr_t allocate(PrivateHeap& heap, size_t size, size_t alignment, Fill fill) {
  if (this_thread.is_inside) return reentry::allocate(size, alignment);
  lifecycle::note_allocation();
  const SlowCall call(size);
  return heap.has_room_for(size, alignment)
             ? with_second_try(size, [&] { return heap.allocate(size, alignment, fill); })
             : 0;
}

Span& span_of(uintptr_t block) {
  Span* span = page_map::span_at(block);
  if (span == nullptr) stop_foreign_pointer(block);
  const SpanKind kind = span->kind.load(kRelaxed);
  if (kind == SpanKind::kSlab ? span->range.contains(block) : span->holds_large_block_at(block)) return *span;
  if (kind == SpanKind::kCached && span->first_block() == block) stop_double_free(block);
  // A block's first free may have released its span, whose record keeps its range until it is reused.
  if ((kind == SpanKind::kFree || kind == SpanKind::kUnused) && span->range.contains(block)) stop_double_free(block);
  stop_foreign_pointer(block);
}

void free(Span& span, uintptr_t block) {
  if (this_thread.is_inside) [[unlikely]] {
    return;
  }
  if (!span.is(SpanKind::kSlab)) return free_large(span);
  Slab& slab = Slab::of(span);
  Flag& flag = slab.live_flag(block);
  leave_profile(flag);
  lifecycle::note_free();
  const SlowCall call;
  PrivateHeap* heap = private_heap_of(slab);
  if (heap == nullptr) return design->free(this_thread.seat, slab, flag, block);
  heap->forget_small(slab);
  Heap::set_free(slab, flag);
}

bool is_private(Span& span) {
  return span.is(SpanKind::kSlab) ? private_heap_of(Slab::of(span)) != nullptr
                                  : LargeBlock::of(span).private_heap != nullptr;
}

uintptr_t resize(Span& span, uintptr_t block, size_t size, large::Moving moving) {
  const size_t usable = usable_size(span);
  if (span.is(SpanKind::kSlab)) {
    static_cast<void>(Slab::of(span).live_flag(block));
    return still_fits(size, usable) ? block : 0;
  }
  if (stays_in_its_pages(size, usable)) return block;

  // A short stub would waste much of its last granule, and split the free memory around it.
  const bool belongs_in_slab = size <= std::clamp(usable / 2, kLargestInSlab / 2, kLargestInSlab);
  if (belongs_in_slab || is_private(span) || this_thread.is_inside) return 0;
  const SlowCall call(std::max(size, usable));
  if (!large::resize(span, size, moving)) return 0;
  account.note_live(static_cast<ptrdiff_t>(usable_size(span) - usable));
  return span.first_block();
}

size_t trim() {
  if (this_thread.is_inside) return 0;
  const SlowCall call;
  return returning::trim(this_thread.seat.cache);
}

}  // namespace arena::blocks

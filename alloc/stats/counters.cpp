#include "stats/counters.hpp"

#include "front/slow_call.hpp"
#include "heaps/heaps.hpp"
#include "spans/shard.hpp"

namespace arena::stats {
namespace {

// No countdown tells a heap of what happens in its current slabs. They are few, since each is borrowed for.
void count_current_slabs() {
  if (this_thread.is_inside) return;
  const Inside inside;
  Heaps::for_each([](Heap& heap) {
    if (heap.current_slabs() == 0) return;
    const os::Guard guard(heap.lock);
    heap.count_current_slabs();
  });
}

// Calls `visit(size class, blocks)` for what the calling thread has freed, and whose flags do not say so yet.
template <typename Visit>
void for_each_held_back(Visit visit) {
  if (this_thread.seat.cache == nullptr || this_thread.is_inside) return;
  const Inside inside;
  {
    ThreadCache& own = *this_thread.seat.cache;
    const ThreadCache::Stay stay(own);
    for_each_class([&](SizeClass size_class) { visit(size_class, own.bins[size_class].stacked); });
    for (const ThreadCache::Delayed& delayed : own.delayed()) visit((*delayed.slab).size_class, 1);
  }
  keep_up();
}

size_t at_least_zero(size_t count) { return static_cast<ptrdiff_t>(count) < 0 ? 0 : count; }

}  // namespace

size_t count_live_bytes() {
  count_current_slabs();
  size_t bytes = account.live;
  Heaps::for_each([&](const Heap& heap) { bytes += heap.unreported_bytes(); });
  for_each_held_back([&](SizeClass size_class, size_t blocks) { bytes -= blocks * shape_of(size_class).block_bytes; });
  return at_least_zero(bytes);
}

std::array<ClassCount, kSizes> count_classes() {
  std::array<ClassCount, kSizes> counts{};
  count_current_slabs();
  Heaps::for_each([&](const Heap& heap) {
    for_each_class([&](SizeClass size_class) {
      counts[row_of(size_class)].live_blocks += heap.used_blocks(size_class);
      counts[row_of(size_class)].slabs += heap.slabs(size_class);
    });
  });
  for_each_held_back([&](SizeClass size_class, size_t blocks) { counts[row_of(size_class)].live_blocks -= blocks; });
  for (ClassCount& count : counts) count.live_blocks = at_least_zero(count.live_blocks);
  return counts;
}

size_t count_free_spans() {
  size_t count = 0;
  spans::for_each_shard([&](const spans::Shard& shard) { count += shard.free.count(); });
  return count;
}

}  // namespace arena::stats

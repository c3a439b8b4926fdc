#include "stats/counters.hpp"

#include "front/slow_call.hpp"
#include "spans/shard.hpp"

namespace arena::stats {
namespace {

size_t binned_bytes(const Heap& heap) {
  size_t bytes = 0;
  for_each_class(
      [&](SizeClass size_class) { bytes += heap.binned_blocks(size_class) * shape_of(size_class).block_bytes; });
  return bytes;
}

}  // namespace

size_t count_live_bytes() {
  size_t bytes = account.live - account.travelling_bytes;
  if (!this_thread.is_inside) {
    const Inside inside;
    shared_heaps::for_each([&](SharedHeap& heap) {
      const os::Guard guard(heap.lock);
      bytes += heap.unreported_bytes() - binned_bytes(heap);
    });
    if (ThreadHeap* own = this_thread.seat.heap) {
      {
        const ThreadHeap::Stay stay(*own);
        bytes += own->unreported_bytes() - binned_bytes(*own) - own->outbox().bytes();
      }
      keep_up();
    }
  }
  return static_cast<ptrdiff_t>(bytes) < 0 ? 0 : bytes;
}

size_t count_free_spans() {
  size_t count = 0;
  spans::for_each_shard([&](const spans::Shard& shard) { count += shard.free.count(); });
  return count;
}

}  // namespace arena::stats

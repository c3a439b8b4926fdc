#include "heaps/global_heap.hpp"

#include "internal/heaps/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(small_pages, GlobalHeap, APartialSlabThatNoBinNeedsServesAnotherShard) {
  Heap& first = *global_heap::home_for(0);
  Heap& second = *global_heap::home_for(1);
  const uintptr_t block = take_blocks(first, 64, 1)[0];
  EXPECT_EQ(&Slab::around(take_blocks(second, 64, 1)[0]), &Slab::around(block));
  EXPECT_EQ(heap_of(block), &second);
  crosscheck::of_everything();
}

TEST_ON(small_pages, GlobalHeap, AShardKeepsAFewPartialSlabsOfAClassUntilItsBinIsClosed) {
  Heap& busy = *global_heap::home_for(0);
  Heap& other = *global_heap::home_for(1);
  {
    Taker taker(busy, class_of(64));
    free_all_but_each(4, taker.take(5000), put_block);
    const size_t slabs = busy.slabs(class_of(64));
    take_blocks(other, 64, 1000);
    EXPECT_EQ(busy.slabs(class_of(64)), slabs);
  }
  const size_t in_use = span_bytes_in_use();
  take_blocks(other, 64, 2000);
  EXPECT_EQ(span_bytes_in_use(), in_use);
}

TEST_ON(small_pages, GlobalHeap, AShardPassesOnAVastSurplusThoughItsBinIsOpen) {
  Taker taker(*global_heap::home_for(0), class_of(1024));
  free_all_but_each(8, taker.take(32 * kKiB), put_block);
  const size_t in_use = span_bytes_in_use();
  take_blocks(*global_heap::home_for(1), 1024, 8 * kKiB);
  EXPECT_EQ(span_bytes_in_use(), in_use);
}

TEST_ON(small_pages, GlobalHeap, ACallWithoutABinTurnsToAnotherShardThanABusyOne) {
  uint16_t last_shard = 0;
  Heap& busy = *heap_of(global_heap::allocate(class_of(64), last_shard).block);
  const os::Guard guard(busy.lock);
  Actor().run([&] { EXPECT_NE(heap_of(global_heap::allocate(class_of(64), last_shard).block), &busy); });
}

}  // namespace
}  // namespace arena

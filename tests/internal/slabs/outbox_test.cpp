// A freed block's way through the outbox, a chain of parcels and the inbox.
#include "slabs/outbox.hpp"

#include "internal/slabs/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

Chain chain_of(uintptr_t block) {
  Chain chain;
  chain.add(Slab::around(block).run_of(block), Slab::around(block).shape().block_bytes);
  return chain;
}

void put_parcels(Heap& heap, uintptr_t first) {
  Chain::unpack(first, [&](Slab& slab, Run run) { heap.put(slab, run); });
}

TEST_ON(small_pages, Outbox, ManyBlocksReachTheirOwnHeapsInFewChains) {
  std::array<Heap, 2> heaps;
  Outbox outbox;
  size_t chains = 0;
  const auto send = [&](Heap& owner, Chain chain) { chains += owner.inbox.add(chain) ? 1 : 0; };
  for (Heap& heap : heaps) {
    for (const uintptr_t block : take_blocks(heap, 48, 5000)) outbox.add(block, Slab::around(block), heap, send);
  }
  outbox.flush(send);
  EXPECT_LT(chains, 100U);
  for (Heap& heap : heaps) {
    put_parcels(heap, heap.inbox.take());
    EXPECT_EQ(heap.used_bytes(), 0U);
  }
}

TEST_ON(small_pages, Outbox, StopsAtABlockThatItHoldsAndAtAnAddressInsideABlock) {
  Heap heap;
  Outbox outbox;
  const auto add = [&](uintptr_t block) { outbox.add(block, Slab::around(block), heap, [](Heap&, Chain) {}); };
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, 2);
  add(taken[0]);
  EXPECT_DEATH(add(taken[0]), "double free");
  EXPECT_DEATH(add(taken[1] + 16), "not ours");
}

TEST_ON(small_pages, Inbox, CountsWhatWaitsAndTurnsSendersAwayWhileClosed) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 4 * kKiB, 3);
  EXPECT_EQ(heap.inbox.add(chain_of(taken[0])), 4 * kKiB);
  EXPECT_EQ(heap.inbox.add(chain_of(taken[1])), 8 * kKiB);
  put_parcels(heap, heap.inbox.close());
  EXPECT_EQ(heap.used_bytes(), 4 * kKiB);
  EXPECT_EQ(heap.inbox.add(chain_of(taken[2])), std::nullopt);
  EXPECT_EQ(heap.inbox.take(), 0U);
  heap.inbox.open();
  EXPECT_EQ(heap.inbox.add(chain_of(taken[2])), 4 * kKiB);
  EXPECT_DEATH(heap.inbox.add(chain_of(taken[2])), "double free");
}

TEST_ON(small_pages, Inbox, LosesNothingWhenMoreWaitsThanItCanCount) {
  Heap heap;
  for (const uintptr_t block : take_blocks(heap, kLargestInSlab, 600)) ASSERT_TRUE(heap.inbox.add(chain_of(block)));
  put_parcels(heap, heap.inbox.take());
  EXPECT_EQ(heap.used_bytes(), 0U);
}

TEST_ON(small_pages, Parcel, StopsWhenEitherOfItsWordsWasOverwritten) {
  Heap heap;
  const uintptr_t block = take_blocks(heap, 64, 1)[0];
  chain_of(block);
  for (const uintptr_t word : {block, block + 8}) {
    EXPECT_DEATH((link::store(word, 6), put_parcels(heap, block)), "free list overwritten");
  }
}

}  // namespace
}  // namespace arena

// A freed block's way through the outbox, a chain of parcels and the inbox.
#include "remote/outbox.hpp"

#include "internal/heaps/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

void send_one(uintptr_t block) { send_block(Slab::around(block), block); }

TEST_ON(small_pages, Outbox, ManyBlocksReachTheirOwnHeapsInFewChains) {
  std::array<Heap, 2> heaps;
  Outbox outbox;
  size_t chains = 0;
  const auto post = [&](Mail& mail) {
    send(*mail.owner, mail.chain);
    mail = {};
    ++chains;
  };
  for (Heap& heap : heaps) {
    for (const uintptr_t block : take_blocks(heap, 48, 5000)) {
      if (Mail* mail = outbox.add(block, Slab::around(block), heap)) post(*mail);
    }
  }
  EXPECT_EQ(outbox.bytes() + account.travelling_bytes, 2 * 5000 * 48U);
  outbox.flush(post);
  EXPECT_LT(chains, 100U);
  for (Heap& heap : heaps) {
    collect_all(heap);
    EXPECT_EQ(heap.live_bytes(), 0U);
  }
}

TEST_ON(small_pages, Outbox, StopsAtABlockThatItHoldsAndAtAnAddressInsideABlock) {
  Heap heap;
  Outbox outbox;
  const auto add = [&](uintptr_t block) { outbox.add(block, Slab::around(block), heap); };
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, 2);
  add(taken[0]);
  EXPECT_DEATH(add(taken[0]), "double free");
  EXPECT_DEATH(add(taken[1] + 16), "not ours");
}

TEST_ON(small_pages, Inbox, TheAccountCountsWhatWaitsAndASmallBlockForPartOfItsPage) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 4 * kKiB, 3);
  send_one(taken[0]);
  send_one(take_blocks(heap, 16, 1)[0]);
  send_one(taken[1]);
  EXPECT_EQ(account.travelling_bytes, 8 * kKiB + 16);
  EXPECT_EQ(account.travelling, 8 * kKiB + Freight::kLeastWeight);
  EXPECT_DEATH(send_one(taken[1]), "double free");
  collect_all(heap);
  EXPECT_EQ(heap.live_bytes(), 4 * kKiB);
  EXPECT_EQ(account.travelling + account.travelling_bytes, 0U);
}

TEST_ON(small_pages, Inbox, AParcelIsSentOnIfItsSlabHasChangedHands) {
  Heap from;
  Heap to;
  const uintptr_t block = take_blocks(from, 64, 2)[0];
  send_one(block);
  from.hand_over(Slab::around(block), to);
  collect_all(from);
  EXPECT_EQ(Slab::around(block).used, 2);
  collect_all(to);
  EXPECT_EQ(Slab::around(block).used, 1);
}

TEST_ON(small_pages, Inbox, LosesNothingHoweverMuchWaits) {
  Heap heap;
  for (const uintptr_t block : take_blocks(heap, kLargestInSlab, 600)) send_one(block);
  collect_all(heap);
  EXPECT_EQ(heap.live_bytes(), 0U);
}

TEST_ON(small_pages, Parcel, StopsWhenEitherOfItsWordsWasOverwritten) {
  Heap heap;
  const uintptr_t block = take_blocks(heap, 64, 1)[0];
  send_one(block);
  for (const uintptr_t word : {block, block + 8}) {
    EXPECT_DEATH((link::store(word, 6), collect_all(heap)), "free list overwritten");
  }
}

}  // namespace
}  // namespace arena

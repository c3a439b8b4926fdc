#include "heaps/heap.hpp"

#include <sys/mman.h>

#include "internal/heaps/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "returning/rounds.hpp"
#include "spans/span_records.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Heap, EveryClassFillsSlabsWithBlocksThatDoNotOverlap) {
  Heap heap;
  for_each_class([&](SizeClass size_class) {
    const size_t size = shape_of(size_class).block_bytes;
    Ledger ledger;
    for (const uintptr_t block : take_blocks(heap, size_class, (Heap::kStarterSlabs + 1) * blocks_in_a_slab(size) + 1))
      ledger.add({block, size});
    ASSERT_EQ(heap.live_bytes(), ledger.size() * size);
    while (!ledger.empty()) put_block(heap, ledger.remove(ledger.pick(0).start).start);
    ASSERT_TRUE(heap.is_consistent());
  });
  release_from(heap);
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

// The records of nearly all the full slabs are made unreadable, so a search among them would crash.
TEST_ON(small_pages, Heap, FindingASlabWithRoomTakesConstantWorkHoweverManyAreFull) {
  constexpr size_t kSlabs = 4000;
  constexpr size_t kLeftReadable = 100;
  constexpr size_t kSize = 32 * kKiB;
  const size_t each = blocks_in_a_slab(kSize);
  Heap heap;
  fill_starter_slabs(heap, kSize);
  Span& room = take_span(kMiB);  // for the last slab: a heap that grows looks at its one neighbour
  const std::vector<uintptr_t> taken = take_blocks(heap, kSize, kSlabs * each);
  spans::give(room);
  std::map<uintptr_t, size_t> records_by_page;
  for (size_t i = kLeftReadable; i < kSlabs - kLeftReadable; ++i) {
    ++records_by_page[align_down(address_of(page_map::span_at(taken[i * each])), os::page_size())];
  }
  size_t hidden = 0;
  for (const auto& [page, records] : records_by_page) {
    if (records < SpanRecords::kPerPage - 1) continue;
    ASSERT_EQ(mprotect(pointer_to(page), os::page_size(), PROT_NONE), 0);
    hidden += records;
  }
  ASSERT_GT(hidden, kSlabs * 3 / 4);

  for (const uintptr_t block : {taken[10 * each], taken[(kSlabs - 10) * each]}) {
    put_block(heap, block);
    EXPECT_EQ(take_blocks(heap, kSize, 1)[0], block);
  }
  EXPECT_EQ(Slab::around(take_blocks(heap, kSize, 1)[0]).used, 1);
  EXPECT_DEATH(static_cast<void>(heap.is_consistent()), "");
}

TEST_ON(every_page_size, Heap, ASlabThatEmptiesAndRefillsStaysInItsHeap) {
  Heap heap;
  const uintptr_t block = take_blocks(heap, 64, 1)[0];
  const size_t in_use = span_bytes_in_use();
  put_block(heap, block);
  EXPECT_EQ(span_bytes_in_use(), in_use);
  EXPECT_EQ(take_blocks(heap, 64, 1)[0], block);
}

TEST_ON(small_pages, Heap, AClassGetsSmallSlabsUntilItHasFilledAFew) {
  Heap heap;
  fill_starter_slabs(heap, 512);
  EXPECT_EQ(span_bytes_in_use(), Heap::kStarterSlabs * kGranule);
  EXPECT_EQ(Slab::around(take_blocks(heap, 512, 1)[0]).span().range.bytes, 64 * kKiB);
  EXPECT_EQ(Slab::around(take_blocks(heap, 496, 1)[0]).span().range.bytes, kGranule);
}

TEST_ON(small_pages, Heap, AnEmptySlabOfEitherSizeIsReusedBeforeANewOneIsTaken) {
  Heap heap;
  fill_starter_slabs(heap, 512);
  const uintptr_t in_usual = take_blocks(heap, 512, 1)[0];
  put_block(heap, in_usual);
  const uintptr_t in_starter = take_blocks(heap, 256, 1)[0];
  EXPECT_EQ(&Slab::around(in_starter), &Slab::around(in_usual));

  put_block(heap, take_blocks(heap, 128, 1)[0]);
  const size_t in_use = span_bytes_in_use();
  take_blocks(heap, 512, kGranule / 512);
  EXPECT_EQ(span_bytes_in_use(), in_use);
}

TEST_ON(small_pages, Heap, StopsAtAnAddressInTheUnusedEndOfASlab) {
  Heap heap;
  Slab& slab = Slab::around(take_blocks(heap, 1008, 1)[0]);
  ASSERT_LT(slab.block_at(slab.blocks()), slab.span().range.end());
  EXPECT_DEATH(put_block(heap, slab.block_at(slab.blocks())), "not ours");
}

TEST_ON(every_page_size, Heap, ManyEmptySlabsGoBackToTheSpans) {
  Heap heap;
  for (const uintptr_t block : take_blocks(heap, 4 * kKiB, 4096)) put_block(heap, block);
  EXPECT_LE(span_bytes_in_use(), 4 * kMiB);
}

TEST_ON(every_page_size, Heap, AnEmptySlabGoesWithAge) {
  Heap heap;
  put_block(heap, take_blocks(heap, 64, 1)[0]);
  release_from(heap, Age::kStale);
  EXPECT_FALSE(heap.is_bare());
  EXPECT_NE(span_bytes_in_use(), 0U);
  terms.tick += 10;
  release_from(heap, Age::kStale);
  EXPECT_TRUE(heap.is_bare());
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_page_size, Heap, FreePagesInsideASlabGoBackAndThoseInUseStay) {
  for (const size_t size : {48, 1008, 5000, 20'000, 50'000}) {
    Heap heap;
    fill_starter_slabs(heap, size);
    const std::vector<uintptr_t> taken = take_blocks(heap, size, blocks_in_a_slab(size));
    const Range slab = Slab::around(taken[0]).span().range;
    const Range kept{taken[taken.size() / 2], shape_of(class_of(size)).block_bytes};
    touch(Range::between(taken[0], taken.back() + kept.bytes).outer(os::page_size()).overlap(slab));
    for (const uintptr_t block : taken) {
      if (block != kept.start) put_block(heap, block);
    }
    release_from(heap);
    const Range whole_pages = slab.inner(os::page_size());
    EXPECT_EQ(fake::resident_bytes(whole_pages), kept.outer(os::page_size()).overlap(whole_pages).bytes) << size;
    EXPECT_EQ(std::count(pointer_to<char>(kept.start), pointer_to<char>(kept.end()), 1), kept.bytes);
  }
}

TEST_ON(small_pages, Heap, ALargeHeapThatIsMostlyFreedAsksForASweepThatReturnsIt) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 4 * kKiB, 4096);
  EXPECT_FALSE(returning::holds_too_much(heap, 0));
  for (size_t i = 0; i < taken.size(); ++i) {
    if (i % 8 != 0) put_block(heap, taken[i]);
  }
  ASSERT_TRUE(returning::holds_too_much(heap, 0));
  const size_t certain = account.loose;
  release_from(heap);
  EXPECT_GE(account.returned, std::max(certain, 12 * kMiB));
  EXPECT_FALSE(returning::holds_too_much(heap, 0));
  EXPECT_EQ(account.loose, 0U);
}

TEST_ON(small_pages, Heap, BlocksComeBackToASlabWhileItIsSweptAndNoneLeavesIt) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 512, kGranule / 512);
  const Slab& slab = Slab::around(taken[0]);
  for (size_t i = 1; i < taken.size(); ++i) put_block(heap, taken[i]);
  uintptr_t meanwhile = 0;
  fake::before_next(fake::Call::kMadvise, [&] {
    put_block(heap, taken[0]);
    meanwhile = take_blocks(heap, 512, 1)[0];
    EXPECT_NE(&Slab::around(meanwhile), &slab);
  });
  release_from(heap);
  ASSERT_NE(meanwhile, 0U);
  EXPECT_TRUE(heap.is_consistent());
  EXPECT_EQ(span_bytes_in_use(), kGranule);
}

TEST_ON(small_pages, Heap, AForkedChildLeavesTheGapsInItsParentsSlabs) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, kGranule / 64 - 8);
  current_generation += 1;
  EXPECT_NE(&Slab::around(take_blocks(heap, 64, 1)[0]), &Slab::around(taken[0]));
  for (const uintptr_t block : taken) put_block(heap, block);
  EXPECT_TRUE(heap.is_consistent());
}

TEST_ON(small_pages, Heap, AForkedChildFillsAParentsSlabThatIsHalfFree) {
  Heap heap;
  const uintptr_t parents = take_blocks(heap, 64, kGranule / 64 / 2)[0];
  current_generation += 1;
  EXPECT_EQ(&Slab::around(take_blocks(heap, 64, 1)[0]), &Slab::around(parents));
}

TEST_ON(small_pages, Heap, ASlabThatIsHandedOverLeadsToItsNewOwner) {
  Heap from;
  Heap to;
  from.tag = kTagStep;
  to.tag = 2 * kTagStep;
  const uintptr_t block = take_blocks(from, 64, 1)[0];
  from.hand_over(Slab::around(block), to);
  EXPECT_EQ(Slab::around(block).owner, &to);
  EXPECT_EQ(page_map::route_of(block), to.tag + bin_offset(class_of(64)));
  from.for_each_slab([](Slab&) { ADD_FAILURE(); });
  put_block(to, block);
  release_from(to);
  EXPECT_EQ(page_map::route_of(block), 0U);
}

TEST_ON(small_pages, Heap, StopsAtAFreeBlockAndAtAnAddressInsideABlock) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, 2);
  put_block(heap, taken[0]);
  EXPECT_DEATH(put_block(heap, taken[0]), "double free");
  EXPECT_DEATH(put_block(heap, taken[1] + 16), "not ours");
}

TEST_ON(small_pages, Heap, ADebugBuildStopsAtCountsThatDisagree) {
  ThreadHeap& heap = *ThreadHeaps::attach(Slabs::kKept);
  Slab& slab = Slab::around(take_blocks(heap, 64, 3)[0]);
  Budget budget;
  const auto release = [&] { returning::release(heap, Reach::kAll, Age::kStale, budget); };
  EXPECT_DEATH((slab.used += 1, release()), "a fault in arena itself");
  EXPECT_DEATH((slab.bitmap[0] ^= 1, release()), "a fault in arena itself");
  EXPECT_DEATH((slab.owner = nullptr, release()), "a fault in arena itself");
}

}  // namespace
}  // namespace arena

#include "slabs/heap.hpp"

#include <sys/mman.h>

#include "internal/slabs/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Heap, EveryClassFillsSlabsWithBlocksThatDoNotOverlap) {
  Heap heap;
  for_each_class([&](SizeClass size_class) {
    const size_t size = shape_of(size_class).block_bytes;
    Ledger ledger;
    for (const uintptr_t block : take_blocks(heap, size, (Heap::kStarterSlabs + 1) * blocks_in_a_slab(size) + 1))
      ledger.add({block, size});
    ASSERT_EQ(heap.used_bytes(), ledger.size() * size);
    while (!ledger.empty()) put_block(heap, ledger.remove(ledger.pick(0).start).start);
    ASSERT_TRUE(heap.is_consistent());
  });
  heap.tidy(Tidiness::kEverything);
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
    if (records < os::page_size() / sizeof(Span)) continue;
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
  ASSERT_LT(slab.capacity_bytes(), slab.span().range.bytes);
  EXPECT_DEATH(heap.put(slab, slab.start() + slab.capacity_bytes()), "not ours");
}

TEST_ON(every_page_size, Heap, ManyEmptySlabsGoBackToTheSpans) {
  Heap heap;
  for (const uintptr_t block : take_blocks(heap, 4 * kKiB, 4096)) put_block(heap, block);
  EXPECT_LE(span_bytes_in_use(), 4 * kMiB);
}

TEST_ON(every_page_size, Heap, AnEmptySlabGoesWithAge) {
  Heap heap;
  put_block(heap, take_blocks(heap, 64, 1)[0]);
  EXPECT_TRUE(heap.tidy(Tidiness::kRoutine));
  EXPECT_NE(span_bytes_in_use(), 0U);
  current_tick += 10;
  EXPECT_FALSE(heap.tidy(Tidiness::kRoutine));
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_page_size, Heap, FreePagesInsideASlabGoBackAndThoseInUseStay) {
  for (const size_t size : {48, 1008, 5000, 20'000, 50'000}) {
    Heap heap;
    fill_starter_slabs(heap, size);
    const std::vector<uintptr_t> taken = take_blocks(heap, size, blocks_in_a_slab(size));
    const Range slab = Slab::around(taken[0]).span().range;
    const Range kept{taken[taken.size() / 2], shape_of(class_of(size)).block_bytes};
    touch(Range{slab.start, taken.size() * kept.bytes}.outer(os::page_size()).overlap(slab));
    for (const uintptr_t block : taken) {
      if (block != kept.start) put_block(heap, block);
    }
    heap.tidy(Tidiness::kEverything);
    const Range whole_pages = slab.inner(os::page_size());
    EXPECT_EQ(fake::resident_bytes(whole_pages), kept.outer(os::page_size()).overlap(whole_pages).bytes) << size;
    EXPECT_EQ(std::count(pointer_to<char>(kept.start), pointer_to<char>(kept.end()), 1), kept.bytes);
  }
}

TEST_ON(small_pages, Heap, ALargeHeapThatIsMostlyFreedAsksForASweepThatReturnsIt) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 4 * kKiB, 4096);
  EXPECT_FALSE(heap.wants_sweep());
  for (size_t i = 0; i < taken.size(); ++i) {
    if (i % 8 != 0) put_block(heap, taken[i]);
  }
  ASSERT_TRUE(heap.wants_sweep());
  heap.sweep();
  EXPECT_GE(spans::totals().returned_bytes, 12 * kMiB);
  EXPECT_FALSE(heap.wants_sweep());
}

TEST_ON(small_pages, Heap, AForkedChildLeavesTheGapsInItsParentsSlabs) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, kGranule / 64 / 2);
  ++current_generation;
  EXPECT_NE(&Slab::around(take_blocks(heap, 64, 1)[0]), &Slab::around(taken[0]));
  for (const uintptr_t block : taken) put_block(heap, block);
  EXPECT_TRUE(heap.is_consistent());
}

TEST_ON(small_pages, Heap, ASlabThatIsHandedOverLeadsToItsNewOwner) {
  Heap from(HeapKind::kThread, kTagStep);
  Heap to(HeapKind::kThread, 2 * kTagStep);
  const uintptr_t block = take_blocks(from, 64, 1)[0];
  from.hand_over_all(to);
  EXPECT_EQ(Slab::around(block).owner, &to);
  EXPECT_EQ(page_map::leaf_of(block)->routes[page_map::granule_index(block)], to.tag + bin_offset(class_of(64)));
  EXPECT_EQ(from.used_bytes(), 0U);
  to.release_all();
  EXPECT_EQ(page_map::leaf_of(block)->routes[page_map::granule_index(block)], 0U);
}

TEST_ON(small_pages, Heap, StopsAtAFreeBlockAndAtAnAddressInsideABlock) {
  Heap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 64, 2);
  put_block(heap, taken[0]);
  EXPECT_DEATH(put_block(heap, taken[0]), "double free");
  EXPECT_DEATH(put_block(heap, taken[1] + 16), "not ours");
}

TEST_ON(small_pages, Heap, ADebugBuildStopsAtCountsThatDisagree) {
  Heap heap;
  Slab& slab = Slab::around(take_blocks(heap, 64, 3)[0]);
  EXPECT_DEATH((++slab.used, heap.tidy(Tidiness::kRoutine)), "a fault in arena itself");
  EXPECT_DEATH((slab.bitmap[0] ^= 1, heap.tidy(Tidiness::kRoutine)), "a fault in arena itself");
  EXPECT_DEATH((slab.owner = nullptr, heap.tidy(Tidiness::kRoutine)), "a fault in arena itself");
}

}  // namespace
}  // namespace arena

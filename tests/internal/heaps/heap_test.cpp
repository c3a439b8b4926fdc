#include "heaps/heap.hpp"

#include <sys/mman.h>

#include <random>
#include <set>

#include "internal/heaps/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "spans/shard.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Heap, EveryClassFillsSlabsWithBlocksThatDoNotOverlap) {
  Heap& heap = new_heap();
  for_each_class([&](SizeClass size_class) {
    const size_t size = shape_of(size_class).block_bytes;
    const size_t count = Heap::kStarterSlabs * blocks_in_a_starter_slab(size) + blocks_in_a_slab(size) + 1;
    const Blocks taken = Taker(heap, size_class).take(count);
    Ledger ledger;
    for (const uintptr_t block : taken) ledger.add({block, size});
    ASSERT_EQ(heap.used_blocks(size_class), count);
    for (const uintptr_t block : taken) put_block(ledger.remove(block).start);
    crosscheck::of_everything();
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
  Heap& heap = new_heap();
  fill_starter_slabs(heap, kSize);
  Span& room = take_span(kMiB);  // for the last slab: a heap that grows looks at its one neighbour
  const Blocks taken = take_blocks(heap, kSize, kSlabs * each);
  spans::give(room);
  std::map<uintptr_t, size_t> records_by_page;
  for (size_t i = kLeftReadable; i < kSlabs - kLeftReadable; ++i) {
    ++records_by_page[align_down(address_of(page_map::span_at(taken[i * each])), os::page_size())];
  }
  for (SpanRecords::Page* page = spans::shards[0].records.newest_page(); page != nullptr; page = page->older) {
    for (const Span& span : page->spans) {
      if (!span.is(SpanKind::kSlab)) records_by_page.erase(align_down(address_of(&span), os::page_size()));
    }
  }
  size_t hidden = 0;
  for (const auto& [page, records] : records_by_page) {
    if (records < SpanRecords::kPerPage - 1) continue;
    ASSERT_EQ(mprotect(pointer_to(page), os::page_size(), PROT_NONE), 0);
    hidden += records;
  }
  ASSERT_GT(hidden, kSlabs * 3 / 4);

  for (const size_t slab : {size_t{10}, kSlabs - 10}) {
    const Blocks freed(&taken[slab * each + 1], &taken[(slab + 1) * each]);
    put_blocks(freed);
    EXPECT_EQ(take_blocks(heap, kSize, freed.size()), freed);
  }
  EXPECT_EQ(Slab::around(take_blocks(heap, kSize, 1)[0]).used, 1);
  EXPECT_DEATH(static_cast<void>(heap.is_consistent()), "");
}

TEST_ON(every_page_size, Heap, ASlabThatEmptiesAndRefillsStaysInItsHeap) {
  Heap& heap = new_heap();
  const uintptr_t block = take_blocks(heap, 64, 1)[0];
  const size_t in_use = span_bytes_in_use();
  put_block(block);
  EXPECT_EQ(span_bytes_in_use(), in_use);
  EXPECT_EQ(take_blocks(heap, 64, 1)[0], block);
}

TEST_ON(small_pages, Heap, EachClassStartsWithASmallSlabAndGetsLargerOnesAsItGrows) {
  Heap& heap = new_heap();
  for (const size_t size : {512, 496}) {
    const Blocks taken = take_blocks(heap, size, 1000);
    EXPECT_EQ(Slab::around(taken.front()).span().range.bytes, kGranule);
    EXPECT_GT(Slab::around(taken.back()).span().range.bytes, kGranule);
  }
}

TEST_ON(small_pages, Heap, AnEmptySlabServesAnotherClassBeforeANewOneIsTaken) {
  Heap& heap = new_heap();
  put_blocks(take_blocks(heap, 128, 1));
  const size_t in_use = span_bytes_in_use();
  put_blocks(take_blocks(heap, 16, kGranule / 16));
  take_blocks(heap, 512, kGranule / 512);
  EXPECT_EQ(span_bytes_in_use(), in_use);
}

TEST_ON(small_pages, Heap, OneShortLivedBlockDoesNotTourTheHoles) {
  Heap& heap = new_heap();
  const Blocks all = take_blocks(heap, 64, 20'000);
  free_all_but_each(2, all, put_block);
  Taker taker(heap, class_of(64));
  std::set<uintptr_t> pages;
  for (size_t call = 0; call < all.size(); ++call) {
    const uintptr_t block = taker.allocate().block;
    pages.insert(block / kPageUnit);
    put_block(block);
  }
  EXPECT_LE(pages.size(), 2U);
}

TEST_ON(small_pages, Heap, ItsCountLagsByAnEighthOfAUsualSlabForEachAndByOneThatIsBeingEmptied) {
  std::mt19937 random(1);
  Heap& heap = new_heap();
  for (const size_t size : {16, 208, 1024, 5000, 60'000}) {
    Blocks live = take_blocks(heap, size, 16 * blocks_in_a_slab(size));
    std::ranges::shuffle(live.begin() + std::ssize(live) / 4, live.end(), random);
    size_t most_lag = blocks_in_a_slab(size);
    heap.for_each_slab([&](const Slab& slab) { most_lag += slab.used == 0 ? 0 : slab.shape().blocks / 8; });
    while (!live.empty()) {
      put_block(live.back());
      live.pop_back();
      ASSERT_LE(heap.used_blocks(class_of(size)) - live.size(), most_lag) << size;
      if (live.size() % 64 == 0) crosscheck::of_everything();  // which holds each slab to its own eighth
    }
    EXPECT_EQ(heap.used_blocks(class_of(size)) + heap.slabs(class_of(size)), 0U) << size;
  }
}

TEST_ON(small_pages, Heap, ItLagsNoFurtherWhileABusyBinIsOpen) {
  Taker taker(new_heap(), class_of(64));
  for (const uintptr_t block : free_all_but_each(3, taker.take(3000), [](uintptr_t) {})) put_block(block);
  crosscheck::of_everything();
}

TEST_ON(small_pages, Heap, AFreeDoesNotWaitForItsLockAndServesTheNextBinAllTheSame) {
  Heap& heap = new_heap();
  const Blocks taken = take_blocks(heap, 512, blocks_in_a_starter_slab(512));
  const size_t in_use = span_bytes_in_use();
  {
    const os::Guard guard(heap.lock);
    Actor().run([&] { put_blocks(taken); });
  }
  EXPECT_TRUE(audit::is_pending());
  take_blocks(heap, 512, taken.size());
  EXPECT_EQ(span_bytes_in_use(), in_use);
}

TEST_ON(small_pages, Heap, ACountdownThatEndsLateHarmsNoLaterUseOfTheRecord) {
  Heap& heap = new_heap();
  const uintptr_t block = take_blocks(heap, 64, 1)[0];
  Slab& record = Slab::around(block);
  const auto end_late = [&] {
    record.countdown = 0;
    Heap::hear_of_frees(record);
    crosscheck::of_everything();
  };
  put_block(block), end_late();
  release_from(heap), end_late();
  const uintptr_t later = take_blocks(new_heap(), 3000, 1)[0];
  end_late();
  EXPECT_EQ(heap_of(later)->used_blocks(class_of(3000)), 1U);
  EXPECT_TRUE(heap.is_bare());
}

TEST_ON(every_page_size, Heap, ManyEmptySlabsGoBackToTheSpans) {
  put_blocks(take_blocks(new_heap(), 4 * kKiB, 4096));
  EXPECT_LE(span_bytes_in_use(), 4 * kMiB);
}

TEST_ON(every_page_size, Heap, AnEmptySlabGoesWithAge) {
  Heap& heap = new_heap();
  put_blocks(take_blocks(heap, 64, 1));
  release_from(heap, Age::kStale);
  EXPECT_FALSE(heap.is_bare());
  EXPECT_NE(span_bytes_in_use(), 0U);
  current_tick += 10;
  release_from(heap, Age::kStale);
  EXPECT_TRUE(heap.is_bare());
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(every_page_size, Heap, FreePagesInsideASlabGoBackAndThoseInUseStay) {
  for (const size_t size : {48, 1008, 5000, 20'000, 50'000}) {
    Heap& heap = new_heap();
    fill_starter_slabs(heap, size);
    const Blocks taken = take_blocks(heap, size, blocks_in_a_slab(size));
    const Range slab = Slab::around(taken[0]).span().range;
    const Range kept{taken[taken.size() / 2], shape_of(class_of(size)).block_bytes};
    touch(Range::between(taken[0], taken.back() + kept.bytes).outer(os::page_size()).overlap(slab));
    for (const uintptr_t block : taken) {
      if (block != kept.start) put_block(block);
    }
    release_from(heap);
    const Range whole_pages = slab.inner(os::page_size());
    EXPECT_EQ(fake::resident_bytes(whole_pages), kept.outer(os::page_size()).overlap(whole_pages).bytes) << size;
    EXPECT_EQ(std::count(pointer_to<char>(kept.start), pointer_to<char>(kept.end()), 1), kept.bytes);
  }
}

TEST_ON(small_pages, Heap, ALargeHeapThatIsMostlyFreedShowsLoosePagesThatASweepReturns) {
  Heap& heap = new_heap();
  const Blocks taken = take_blocks(heap, 4 * kKiB, 4096);
  EXPECT_LE(account.loose, kMiB / 4);
  free_all_but_each(8, taken, put_block);
  const size_t certain = account.loose;
  EXPECT_GE(certain, 8 * kMiB);
  release_from(heap);
  EXPECT_GE(account.returned, std::max(certain, 12 * kMiB));
  EXPECT_EQ(account.loose, 0U);
}

TEST_ON(small_pages, Heap, BlocksComeBackToASlabWhileItIsSweptAndNoneLeavesIt) {
  Heap& heap = new_heap();
  const Blocks taken = take_blocks(heap, 512, kGranule / 512);
  const Slab& slab = Slab::around(taken[0]);
  free_all_but_each(taken.size(), taken, put_block);
  uintptr_t meanwhile = 0;
  fake::before_next(fake::Call::kMadvise, [&] {
    put_block(taken[0]);
    meanwhile = take_blocks(heap, 512, 1)[0];
    EXPECT_NE(&Slab::around(meanwhile), &slab);
  });
  release_from(heap);
  ASSERT_NE(meanwhile, 0U);
  crosscheck::of_everything();
  EXPECT_EQ(span_bytes_in_use(), Slab::around(meanwhile).span().range.bytes);
}

}  // namespace
}  // namespace arena

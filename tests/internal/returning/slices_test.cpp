// The budget bounds every slice. Work is counted, at the prices of base/budget.hpp, and never timed.
#include "internal/front/helpers.hpp"
#include "internal/heaps/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"
#include "spans/span_records.hpp"

namespace arena {
namespace {

constexpr size_t kMillisecond = 1'000'000;

size_t kernel_work() {
  size_t calls = 0;
  for (const fake::Call call :
       {fake::Call::kMmap, fake::Call::kMunmap, fake::Call::kMadvise, fake::Call::kMembarrier}) {
    calls += fake::calls(call);
  }
  return calls * price::kSystemCall + price::of_pages(fake::discarded_bytes());
}

struct Measured {
  size_t count = 0;
  size_t longest = 0;
};

// Runs `slice(budget)` until it is true, and notes how far each run moves `meter()`, in either direction.
template <typename Meter, typename Slice>
Measured measure_slices(Meter meter, Slice slice) {
  Measured slices;
  for (bool is_done = false; !is_done; ++slices.count) {
    Budget budget;
    const size_t before = meter();
    is_done = slice(budget);
    slices.longest = std::max(slices.longest, std::max(meter(), before) - std::min(meter(), before));
  }
  return slices;
}

TEST_ON(every_page_size, Slices, OfFreeSpansAreShortWhetherThoseAreVastOrMany) {
  for (const size_t bytes : {kGiB, 8 * kGranule}) {
    std::vector<Span*> taken(bytes == kGiB ? 1 : 1000);
    for (Span*& span : taken) span = &take_span(bytes), take_span(kGranule);
    for (Span* span : taken) spans::give(*span);
    const Measured slices = measure_slices(kernel_work, [](Budget& budget) {
      spans::release(Age::kAny, 0, 0, budget);
      return account.waiting == 0;
    });
    EXPECT_GT(slices.count, 30U);
    EXPECT_LE(slices.longest, Budget::kSlice + price::of_pages(kChunk) + 2 * price::kSystemCall) << bytes;
  }
}

TEST_ON(small_pages, Slices, OfAnAuditAreShort) {
  const SizeClass size_class = class_of(kLargestInSlab);
  Heap& heap = new_heap();
  for (const uintptr_t block : take_blocks(heap, kLargestInSlab, 6000)) put_block_unheard(block);
  audit::request();
  const Measured slices = measure_slices([&] { return heap.slabs(size_class); }, audit::advance);
  EXPECT_GT(slices.count, 2U);
  EXPECT_LE(slices.longest, Budget::kSlice / price::kSpan + SpanRecords::kPerPage);
  EXPECT_EQ(heap.slabs(size_class), 0U);
}

TEST_ON(small_pages, Slices, OfAFullCacheAreShort) {
  ThreadCache& cache = *ThreadCaches::attach([](ThreadCache&, size_t) { return true; });
  cache.home = &new_heap(HeapKind::kOwn);
  for_each_class([&](SizeClass size_class) {
    ASSERT_TRUE(cache.give_stack(size_class, ThreadCache::kMostStacked));
    Blocks taken(ThreadCache::kMostStacked);
    for (uintptr_t& block : taken) block = cache.allocate(size_class).block;
    for (const uintptr_t block : taken)
      cache.try_stack(Slab::around(block), Slab::around(block).live_flag(block), block);
  });
  const auto bins_and_stacked_blocks = [&] {
    size_t count = 0;
    for_each_class([&](SizeClass each) { count += cache.bins[each].stacked + (cache.bins[each].has_slab() ? 1 : 0); });
    return count;
  };
  const Measured slices =
      measure_slices(bins_and_stacked_blocks, [&](Budget& budget) { return cache.flush(Age::kAny, budget); });
  EXPECT_GT(slices.count, 1U);
  EXPECT_LE(slices.longest, Budget::kSlice / price::kSpan + ThreadCache::kMostStacked + 1);
  EXPECT_EQ(bins_and_stacked_blocks(), 0U);
}

TEST_ON(small_pages, Slices, OfASweepAreShort) {
  Heap& heap = new_heap();
  free_all_but_each(4, take_blocks(heap, 4 * kKiB, 4096), put_block);
  const os::Guard guard(heap.lock);
  const Measured slices = measure_slices(kernel_work, [&](Budget& budget) { return heap.sweep(Age::kAny, budget); });
  EXPECT_GT(slices.count, 30U);
  EXPECT_LE(slices.longest, 2 * Budget::kSlice);
}

TEST_ON(small_pages, Slices, OfEmptySlabsAreShort) {
  account.borrowed.limit = kGiB;
  Heap& heap = new_heap(HeapKind::kOwn);
  put_blocks(take_blocks(heap, kLargestInSlab, 6000));
  const os::Guard guard(heap.lock);
  heap.shrink_caches(Age::kAny);
  const Measured slices =
      measure_slices([] { return account.used / (shape_of(class_of(kLargestInSlab)).granules * kGranule); },
                     [&](Budget& budget) { return heap.release_caches(budget); });
  EXPECT_GT(slices.count, 2U);
  EXPECT_LE(slices.longest, Budget::kSlice / price::kSpan + 1);
}

TEST_ON(small_pages, Slices, OfCachedLargeBlocksAreShort) {
  constexpr size_t kSize = 6 * kGranule - kPageUnit;
  account.borrowed.limit = kGiB;
  LargeCache cache;
  cache.hoard();
  cache.note_miss(100 * kKiB);
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(cache.give(*large::allocate(0, kSize, 16, Fill::kAnything).span));
  const Measured slices = measure_slices([&] { return cache.bytes() / (kSize + kPageUnit); },
                                         [&](Budget& budget) { return cache.release(0, budget); });
  EXPECT_GT(slices.count, 2U);
  EXPECT_LE(slices.longest, Budget::kSlice / price::kSpan + 1);
}

TEST_ON(every_page_size, Slices, OfPagesOfFlagsAreShort) {
  constexpr size_t kGroups = kMostBlocks / kGroup;
  take_span(kGranule);  // which takes the shard into use
  std::vector<flag_pages::Taken> all(200 * os::page_size() / kMostBlocks);
  for (flag_pages::Taken& taken : all) taken = flag_pages::take(0, kGroups);
  for (const flag_pages::Taken& taken : all) flag_pages::give(taken, kGroups);
  const Measured slices = measure_slices(kernel_work, [](Budget& budget) {
    flag_pages::release(0, budget);
    return account.idle_flags == 0;
  });
  EXPECT_GT(slices.count, 2U);
  EXPECT_LE(slices.longest, 2 * Budget::kSlice);
}

TEST_ON(tiered, Slices, OfARoundThroughManySleepersAreShort) {
  pretend_helper();
  std::array<Actor, 100> sleepers;
  for (Actor& sleeper : sleepers) sleeper.run([] { free_all(allocate_many(64, 400)); });
  tick_for(returning::tick_length());
  returning::tick();
  const auto cleared_out = [] {
    size_t count = 0;
    ThreadCaches::for_each([&](const ThreadCache& cache) { count += cache.bins[class_of(64)].has_slab() ? 0 : 1; });
    return count;
  };
  const Measured slices = measure_slices(cleared_out, [](Budget&) { return !returning::work(); });
  EXPECT_GT(slices.count, 1U);
  EXPECT_LE(slices.longest, Budget::kSlice / price::kSystemCall);
  EXPECT_EQ(cleared_out(), sleepers.size());
}

TEST_ON(every_design, Slices, NoCallOnASmallBlockDoesAMillisecondOfWorkWhileAHeapIsThinnedAndDropped) {
  size_t longest = 0;
  auto after_call = [&, before = size_t{0}]() mutable {
    const size_t now = kernel_work();
    longest = std::max(longest, now - std::exchange(before, now));
  };
  Blocks all(8192);
  for (uintptr_t& block : all) block = allocate_one(16 * kKiB), after_call();
  for (const bool is_survivor : {false, true}) {
    for (size_t i = 0; i < all.size(); ++i) {
      if ((i % 4 == 0) == is_survivor) free_one(all[i]), after_call();
    }
    for (int i = 0; i < 300; ++i) {
      fake::advance_clock(10);
      const uintptr_t block = allocate_one(32);
      after_call();
      free_one(block), after_call();
    }
  }
  EXPECT_GE(fake::discarded_bytes(), 112 * kMiB);
  EXPECT_LT(longest, kMillisecond);
}

}  // namespace
}  // namespace arena

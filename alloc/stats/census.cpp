#include "stats/census.hpp"

#include "front/slow_call.hpp"
#include "heaps/visits.hpp"
#include "os/process.hpp"
#include "os/residency.hpp"
#include "spans/shard.hpp"

namespace arena::stats {
namespace {

// Long enough for a thread that was preempted inside its heap to run again.
constexpr os::Milliseconds kLongestWait = 200;

// Programs ask for less than a class's size, and for more than that of the class below. Alignment is not considered.
size_t most_padding(size_t row) {
  return size_classes::kShapes[row].block_bytes - (row == 0 ? 0 : size_classes::kShapes[row - 1].block_bytes) - 1;
}

// ---- A slab counts the blocks in bins, outboxes and inboxes as used, so these go back to it first ----

bool gather(ThreadHeap& heap, Budget& budget) {
  const bool is_done = heap.flush_all(budget) && heap.collect(budget);
  heap.report(0);
  return is_done;
}

// One slice at a time, so that the owner never waits for longer. One that keeps coming back is left at that.
bool gather_by_visits(ThreadHeap& heap, os::Milliseconds end) {
  for (heap.has_woken = false;;) {
    Visit visit(heap, Fence::kAlways);
    for (; visit.reach() == Reach::kNothing && os::now() < end; visit.try_again()) os::nap();
    if (visit.reach() != Reach::kAll) return false;
    Budget budget;
    if (gather(heap, budget) || heap.has_woken) return true;
  }
}

// With the visits' lock. The later passes take in what the first sent from one heap to another.
void gather_all() {
  const os::Milliseconds end = os::now() + kLongestWait;
  for (int pass = 0; pass < 3; ++pass) {
    ThreadHeaps::for_each([&](ThreadHeap& heap) {
      if (pass != 0 && (heap.inbox.empty() || !heap.was_examined)) return;
      if (&heap != this_thread.seat.heap) {
        const bool was_awake = heap.has_woken || heap.is_open();
        heap.was_examined = gather_by_visits(heap, end);
        if (was_awake) heap.has_woken = true;  // statistics must not make a thread look asleep
        return;
      }
      const ThreadHeap::Stay stay(heap);
      Budget budget = Budget::endless();
      heap.was_examined = gather(heap, budget);
    });
    shared_heaps::for_each([&](SharedHeap& heap) {
      heap.was_examined = true;
      for (bool is_done = false; !is_done;) {
        const os::Guard guard(heap.lock);
        Budget budget;
        is_done = (heap.flush(budget) && heap.collect(budget)) || os::now() >= end;
      }
    });
  }
}

// ---- The walk ----

// What it needs of a span, copied under its shard's lock.
struct Sighted {
  Range range;
  SpanKind kind = SpanKind::kUnused;
  SizeClass size_class{};
  size_t amount =
      0;  // of a slab, its used blocks; of a large block, its usable bytes; of a free span, the resident ones
  const Heap* owner = nullptr;
};

Sighted sight(Span& span) {
  Sighted sighted{span.range, span.kind.load(kAcquire)};
  if (sighted.kind == SpanKind::kSlab) {
    const Slab& slab = Slab::of(span);
    sighted = {span.range, SpanKind::kSlab, slab.size_class, slab.used, slab.owner.load(kAcquire)};
  } else if (sighted.kind == SpanKind::kLarge || sighted.kind == SpanKind::kMapped) {
    sighted.amount = LargeBlock::of(span).usable_bytes;
  } else if (sighted.kind == SpanKind::kFree) {
    sighted.amount = FreeSpan::of(span).resident_bytes;
  }
  return sighted;
}

class Counter {
 public:
  Counter(Census& census, const os::Residency* residency)
      : census_(census), totals_(census.totals), residency_(residency) {}

  // A span that changes meanwhile may be missed, or seen twice.
  void count(spans::Shard& shard) {
    SpanRecords::Page* page = nullptr;
    do {
      std::array<Sighted, SpanRecords::kPerPage> copies{};
      {
        const os::Guard guard(shard.lock);
        page = page == nullptr ? shard.records.newest_page() : page->older;
        if (page != nullptr) std::ranges::transform(page->spans, copies.begin(), sight);
      }
      for (const Sighted& span : copies) count(span);
    } while (page != nullptr);
  }

 private:
  // Where pages are larger than granules, a span does not count the parts that are its neighbours'.
  [[nodiscard]] size_t resident(Range range, size_t if_unknown) const {
    if (residency_ == nullptr) return if_unknown;
    const Range pages = range.outer(os::page_size());
    return subtract_or_zero(residency_->bytes_in(pages), pages.bytes - range.bytes);
  }

  // Resident pages are taken to be those of live blocks first. The result is the bytes left over.
  size_t count_live(size_t blocks, size_t bytes, size_t resident_bytes) {
    totals_.live_blocks += blocks;
    totals_.live_bytes += bytes;
    totals_.untouched_bytes += subtract_or_zero(bytes, resident_bytes);
    return subtract_or_zero(resident_bytes, bytes);
  }

  void count(const Sighted& span) {
    if (span.kind == SpanKind::kSlab) {
      count_slab(span);
    } else if (span.kind == SpanKind::kFree) {
      totals_.global_free_bytes += resident(span.range, span.amount);
    } else if (span.kind == SpanKind::kCached) {
      totals_.thread_free_bytes += resident(span.range, span.range.bytes);
    } else if (span.kind == SpanKind::kLarge || span.kind == SpanKind::kMapped) {
      ++census_.large_blocks;
      census_.large_bytes += span.amount;
      totals_.rounding_bytes += count_live(1, span.amount, resident(span.range, span.amount));
      totals_.most_padding_bytes += os::page_size() - 1;
    }
  }

  // The bins of a private heap, or of one that could not be entered, cannot be told from live blocks.
  void count_slab(const Sighted& span) {
    const ClassShape& shape = shape_of(span.size_class);
    const size_t blocks = std::max(shape.index_at(span.range.bytes), span.amount);
    const size_t live_bytes = span.amount * shape.block_bytes;
    const size_t resident_bytes = resident(span.range, span.range.bytes);
    const size_t rest = count_live(span.amount, live_bytes, resident_bytes);
    const size_t rounding = subtract_or_zero(resident_bytes, blocks * shape.block_bytes);
    totals_.rounding_bytes += rounding;
    totals_.most_padding_bytes += span.amount * most_padding(row_of(span.size_class));
    (span.owner->kind == HeapKind::kShared ? totals_.global_free_bytes : totals_.thread_free_bytes) += rest - rounding;
    if (!span.owner->was_examined) totals_.unexamined_bytes += live_bytes;

    ClassCensus& row = census_.classes[row_of(span.size_class)];
    ++row.slabs;
    row.free_blocks += blocks - span.amount;
    row.live_blocks += span.amount;
    row.resident_bytes += resident_bytes;
  }

  Census& census_;
  arena_stats& totals_;
  const os::Residency* residency_;
};

void count_events(arena_stats& totals) {
  totals.contended_locks = os::count_of(os::Event::kContendedLock);
  totals.futex_waits = os::count_of(os::Event::kFutexWait);
  totals.futex_wakes = os::count_of(os::Event::kFutexWake);
  totals.mmap_calls = os::count_of(os::Event::kMmap);
  totals.munmap_calls = os::count_of(os::Event::kMunmap);
  totals.mremap_calls = os::count_of(os::Event::kMremap);
  totals.madvise_calls = os::count_of(os::Event::kMadvise);
  totals.mincore_calls = os::count_of(os::Event::kMincore);
  totals.membarrier_calls = os::count_of(os::Event::kMembarrier);
}

void walk(Census& census, const os::Residency* residency) {
  const os::Guard guard(Visit::lock);
  gather_all();
  Counter counter(census, residency);
  spans::for_each_shard([&](spans::Shard& shard) { counter.count(shard); });
  ThreadHeaps::for_each([&](const ThreadHeap& heap) {
    ++census.totals.thread_heaps;
    census.totals.remote_frees += heap.remote_frees;
  });
  shared_heaps::for_each([&](const SharedHeap& heap) { census.totals.remote_frees += heap.remote_frees; });
}

size_t resident_records(const os::Residency& residency) {
  size_t bytes = 0;
  for (const auto* mapping = bookkeeping::newest_mapping(); mapping != nullptr && residency.is_known();
       mapping = mapping->older) {
    bytes += residency.bytes_in({address_of(mapping), mapping->bytes});
  }
  return residency.is_known() ? bytes : account.used / (4 * kGranule) * sizeof(Span);
}

size_t sum_resident(const arena_stats& totals) {
  return totals.live_bytes - totals.untouched_bytes + totals.rounding_bytes + totals.thread_free_bytes +
         totals.global_free_bytes + totals.bookkeeping_bytes;
}

// Without the kernel's word on each page, all were taken to be resident. What the whole process lacks is put right.
void fit_to_process(arena_stats& totals) {
  size_t excess = subtract_or_zero(sum_resident(totals), os::anonymous_resident_bytes());
  const auto take = [&](size_t most) { return std::min(most, std::exchange(excess, subtract_or_zero(excess, most))); };
  totals.untouched_bytes += take(totals.live_bytes - totals.untouched_bytes);
  totals.thread_free_bytes -= take(totals.thread_free_bytes);
  totals.global_free_bytes -= take(totals.global_free_bytes);
}

}  // namespace

Census take_census(Depth depth) {
  Census census{};
  arena_stats& totals = census.totals;
  count_events(totals);  // first, to leave out the census's own
  if (this_thread.is_inside) return census;

  const SlowCall call;
  if (depth == Depth::kBlocks) {
    walk(census, nullptr);
  } else {
    const os::Residency residency;
    walk(census, residency.is_known() ? &residency : nullptr);
    totals.bookkeeping_bytes = resident_records(residency);
    if (!residency.is_known()) fit_to_process(totals);

    // The account takes every page of a block to be resident, and the kernel counts the whole process.
    totals.peak_resident_bytes = std::min(account.peak_footprint + totals.bookkeeping_bytes, os::peak_resident_bytes());
  }
  totals.resident_bytes = sum_resident(totals);
  totals.mapped_bytes = account.mapped;
  totals.returned_bytes = account.returned;

  // No peak is ever lower than a figure that was reported.
  static constinit Sum most_resident;
  if (depth == Depth::kPages) most_resident.raise_to(std::max(totals.peak_resident_bytes, totals.resident_bytes));
  account.peak_live.raise_to(totals.live_bytes);
  totals.peak_resident_bytes = most_resident;
  totals.peak_live_bytes = account.peak_live;
  return census;
}

size_t bookkeeping_bytes() { return this_thread.is_inside ? 0 : resident_records(os::Residency()); }

}  // namespace arena::stats

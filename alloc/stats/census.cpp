#include "stats/census.hpp"

#include "front/slow_call.hpp"
#include "heaps/visits.hpp"
#include "os/process.hpp"
#include "os/residency.hpp"
#include "spans/shard.hpp"
#include "stats/tally.hpp"

namespace arena::stats {
namespace {

// Long enough for a thread that was preempted inside its heap to run again.
constexpr os::Milliseconds kLongestWait = 200;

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

// The lock is not fair, so without the nap a thread that sleeps on it would wait for all slices.
void gather_under_lock(SharedHeap& heap, os::Milliseconds end) {
  for (;; os::nap()) {
    const os::Guard guard(heap.lock);
    Budget budget;
    if ((heap.flush(budget) && heap.collect(budget)) || os::now() >= end) return;
  }
}

// The later passes take in what the first sent from one heap to another. Fork and trim wait for the visits' lock, so it
// is not kept for the walk, which grows with the heap.
void gather_all() {
  const os::Guard guard(Visit::lock);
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
      gather_under_lock(heap, end);
    });
  }
}

// ---- The walk ----

// A busy thread has filled its bins again since they were emptied, with a run of each class that it uses. The run is
// read first, so that a refill in between makes no live block look free.
size_t used_outside_run(const Slab& slab, Heap& owner) {
  const Run run = owner.bin(slab.size_class).run();
  return subtract_or_zero(slab.used, slab.span().range.contains(run.base) ? count_bits(run.blocks) : 0);
}

Sighted sight_with_owner(Span& span) {
  Sighted sighted = sight(span);
  if (sighted.kind == SpanKind::kSlab) {
    Heap& owner = *Slab::of(span).owner.load(kAcquire);
    sighted.is_shared = owner.kind == HeapKind::kShared;
    sighted.is_examined = owner.was_examined;
    if (sighted.is_examined) sighted.amount = used_outside_run(Slab::of(span), owner);
  }
  return sighted;
}

// A span that changes meanwhile may be missed, or seen twice.
void count_shard(spans::Shard& shard, Tally<const os::Residency>& tally) {
  SpanRecords::Page* page = nullptr;
  do {
    std::array<Sighted, SpanRecords::kPerPage> copies{};
    {
      const os::Guard guard(shard.lock);
      page = page == nullptr ? shard.records.newest_page() : page->older;
      if (page != nullptr) std::ranges::transform(page->spans, copies.begin(), sight_with_owner);
    }
    for (const Sighted& span : copies) tally.count(span);
  } while (page != nullptr);
}

void walk(Census& census, const os::Residency* residency) {
  gather_all();
  Tally tally(census, residency);
  spans::for_each_shard([&](spans::Shard& shard) { count_shard(shard, tally); });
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
  return residency.is_known() ? bytes : estimate_bookkeeping(account.peak_used, ThreadHeaps::made);
}

}  // namespace

Census take_census(Depth depth) {
  Census census{};
  arena_stats& totals = census.totals;
  count_events(totals, os::event_counts);  // first, to leave out the census's own
  if (this_thread.is_inside) return census;

  const SlowCall call;
  if (depth == Depth::kBlocks) {
    walk(census, nullptr);
  } else {
    const os::Residency residency;
    walk(census, residency.is_known() ? &residency : nullptr);
    totals.bookkeeping_bytes = resident_records(residency);
    const os::ResidentBytes process = os::resident_bytes();
    fit_to_process(totals, process.anonymous);

    // The account takes every page of a block to be resident, and the kernel counts the whole process.
    totals.peak_resident_bytes = std::min(account.peak_footprint + totals.bookkeeping_bytes, process.peak);
  }
  totals.resident_bytes = sum_resident(totals);
  totals.mapped_bytes = account.mapped;
  totals.returned_bytes = account.returned;

  // No peak is ever lower than a figure that was reported.
  if (depth == Depth::kPages)
    account.peak_resident.raise_to(std::max(totals.peak_resident_bytes, totals.resident_bytes));
  account.peak_live.raise_to(totals.live_bytes);
  totals.peak_resident_bytes = account.peak_resident;
  totals.peak_live_bytes = account.peak_live;
  return census;
}

}  // namespace arena::stats

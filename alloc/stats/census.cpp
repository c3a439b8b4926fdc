#include "stats/census.hpp"

#include "front/slow_call.hpp"
#include "heaps/heaps.hpp"
#include "os/process.hpp"
#include "os/residency.hpp"
#include "spans/shard.hpp"
#include "stats/tally.hpp"

namespace arena::stats {
namespace {

using OwnTally = Tally<const os::Residency>;

// Under its heap's lock, which keeps the slab as it is. One that is on its way between two heaps is missed.
Sighted sight_slab(Span& span) {
  Sighted sighted;
  Slab& slab = Slab::of(span);
  Heap::with_heap_of(slab, [&](const Heap& heap) {
    sighted = {span.range, SpanKind::kSlab, slab.size_class, slab.count_live(), !heap.is_threads()};
  });
  return sighted;
}

// A span that changes meanwhile may be missed, or seen twice.
void count_shard(spans::Shard& shard, OwnTally& tally) {
  SpanRecords::Page* page = nullptr;
  for (;;) {
    std::array<Sighted, SpanRecords::kPerPage> copies{};
    {
      const os::Guard guard(shard.lock);
      page = page == nullptr ? shard.records.newest_page() : page->older;
      if (page == nullptr) return;
      std::ranges::transform(page->spans, copies.begin(), sight);
    }
    for (size_t index = 0; index < copies.size(); ++index) {
      tally.count(copies[index].kind == SpanKind::kSlab ? sight_slab(page->spans[index]) : copies[index]);
    }
  }
}

void walk(Census& census, const os::Residency* residency) {
  Tally tally(census, residency);
  ThreadCaches::for_each([&](const ThreadCache& cache) {
    ++census.totals.thread_heaps;
    census.totals.remote_frees += cache.remote_frees;
    for (const ThreadCache::Delayed& delayed : cache.delayed()) {
      if (const Slab* slab = delayed.slab) tally.note_delayed(slab->size_class);
    }
  });
  Heaps::for_each([&](const Heap& heap) { census.totals.remote_frees += heap.remote_frees; });
  spans::for_each_shard([&](spans::Shard& shard) { count_shard(shard, tally); });
}

size_t resident_records(const os::Residency& residency) {
  size_t bytes = 0;
  for (const auto* mapping = bookkeeping::newest_mapping(); mapping != nullptr && residency.is_known();
       mapping = mapping->older) {
    bytes += residency.bytes_in({address_of(mapping), mapping->bytes});
  }
  return residency.is_known() ? bytes : estimate_bookkeeping(account.peak_used, ThreadCaches::made);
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

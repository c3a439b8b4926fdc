#include "stats/census.hpp"

#include "designs/lifecycle.hpp"
#include "designs/locked_heap.hpp"
#include "designs/visits.hpp"
#include "os/process.hpp"
#include "spans/bookkeeping.hpp"
#include "spans/large.hpp"
#include "spans/spans.hpp"

namespace arena::stats {
namespace {

// No lock is held for this long by a thread that runs.
constexpr os::Milliseconds kLongestHold = 2000;

// Programs ask for less than a class's size, and for more than that of the class below. Alignment is not considered.
size_t most_padding(SizeClass size_class) {
  const size_t index = index_of(size_class);
  return shape_of(size_class).block_bytes - (index == 0 ? 0 : size_classes::kShapes[index - 1].block_bytes) - 1;
}

class Counter {
 public:
  Counter(Census& census, Depth depth) : census_(census), totals_(census.totals), depth_(depth) {}

  // A slab counts the blocks in bins, outboxes and inboxes as used, so these go back to it first.
  void count_thread_heaps() {
    const os::Guard guard(visits::lock);
    visits::hold_all();
    for_each_thread_heap([](ThreadHeap& heap) {
      if (heap.hold == ThreadHeap::Hold::kHeld) heap.flush();
    });
    for_each_thread_heap([this](ThreadHeap& heap) {
      if (heap.hold == ThreadHeap::Hold::kHeld) {
        heap.collect();
        heap.note_untidy();
        heap.for_each_slab([this](const Slab& slab) { count_slab(slab, totals_.thread_free_bytes); });
        visits::release(heap);
      }
      ++totals_.thread_heaps;
      totals_.remote_frees += heap.remote_frees();
    });
  }

  void count_locked_heaps() {
    for (LockedHeap* heap = &global_heap; heap != nullptr; heap = heap->following()) {
      const os::Guard guard(heap->lock);
      totals_.remote_frees += heap->remote_frees();
      heap->flush(heap->bins);
      heap->for_each_slab([this](const Slab& slab) { count_slab(slab, totals_.global_free_bytes); });
    }
  }

  // After the heaps.
  void count_spans() {
    size_t slab_bytes = 0;
    size_t large_resident = 0;
    spans::for_each([&](SpanKind kind, Range range) {
      if (kind == SpanKind::kSlab) {
        slab_bytes += range.bytes;
      } else if (kind == SpanKind::kFree) {
        ++census_.free_spans;
        totals_.global_free_bytes += resident(range);
      } else if (kind == SpanKind::kLarge || kind == SpanKind::kMapped) {
        ++census_.large_blocks;
        large_resident += resident(range);
        census_.mappings += kind == SpanKind::kMapped ? 1 : 0;
        census_.mapping_bytes += kind == SpanKind::kMapped ? range.bytes : 0;
      }
    });
    census_.mapping_live_bytes = large::live_bytes(SpanKind::kMapped);
    census_.large_bytes = large::live_bytes(SpanKind::kLarge) + census_.mapping_live_bytes;
    totals_.rounding_bytes += count_live(census_.large_blocks, census_.large_bytes, large_resident);
    totals_.most_padding_bytes += census_.large_blocks * (os::page_size() - 1);
    if (slab_bytes > seen_bytes_) count_unexamined();
  }

 private:
  // Where pages are larger than granules, a span does not count the parts that are its neighbours'.
  [[nodiscard]] size_t resident(Range range) const {
    if (depth_ == Depth::kBlocks) return range.bytes;
    const Range pages = range.outer(os::page_size());
    return subtract_or_zero(os::resident_bytes(pages), pages.bytes - range.bytes);
  }

  // Resident pages are taken to be those of live blocks first. The result is the bytes left over.
  size_t count_live(size_t blocks, size_t bytes, size_t resident_bytes) {
    totals_.live_blocks += blocks;
    totals_.live_bytes += bytes;
    totals_.untouched_bytes += subtract_or_zero(bytes, resident_bytes);
    return subtract_or_zero(resident_bytes, bytes);
  }

  void count_slab(const Slab& slab, uint64_t& free_bytes) {
    const Range range = slab.span().range;
    const size_t resident_bytes = resident(range);
    const size_t rest = count_live(slab.used, slab.used_bytes(), resident_bytes);
    const size_t tail = subtract_or_zero(resident_bytes, slab.capacity_bytes());
    totals_.rounding_bytes += tail;
    totals_.most_padding_bytes += slab.used * most_padding(slab.size_class);
    free_bytes += rest - tail;

    ClassCensus& of_class = census_.classes[index_of(slab.size_class)];
    ++of_class.slabs;
    of_class.free_blocks += slab.blocks() - slab.used;
    of_class.live_blocks += slab.used;
    of_class.resident_bytes += resident_bytes;
    seen_bytes_ += range.bytes;
    seen_resident_bytes_ += resident_bytes;
  }

  // A private heap has no gate, so its slabs' records may be changing. Only the spans layer can say anything of them,
  // and of the slabs of a thread's heap that could not be held.
  void count_unexamined() {
    size_t resident_bytes = 0;
    spans::for_each(
        [&](SpanKind kind, Range range) { resident_bytes += kind == SpanKind::kSlab ? resident(range) : 0; });
    totals_.unexamined_bytes = subtract_or_zero(resident_bytes, seen_resident_bytes_);
    totals_.live_bytes += totals_.unexamined_bytes;
  }

  Census& census_;
  arena_stats& totals_;
  Depth depth_;
  size_t seen_bytes_ = 0;
  size_t seen_resident_bytes_ = 0;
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

constinit bool found_stuck_mutex = false;  // only exit asks

// A mutex that this thread can take once is not one that it holds.
void probe(os::Mutex& mutex) {
  for (const os::Milliseconds end = os::now() + kLongestHold; !found_stuck_mutex; os::nap()) {
    if (mutex.try_lock()) return mutex.unlock();
    found_stuck_mutex = os::now() >= end;
  }
}

}  // namespace

Census take_census(Depth depth) {
  Census census{};
  arena_stats& totals = census.totals;
  count_events(totals);  // first, to leave out the census's own

  Counter counter(census, depth);
  counter.count_thread_heaps();
  counter.count_locked_heaps();
  counter.count_spans();

  if (depth == Depth::kPages) totals.bookkeeping_bytes = bookkeeping::resident_bytes();
  totals.resident_bytes = totals.live_bytes - totals.untouched_bytes + totals.rounding_bytes +
                          totals.thread_free_bytes + totals.global_free_bytes + totals.bookkeeping_bytes;
  totals.mapped_bytes = spans::totals().mapped_bytes;
  totals.returned_bytes = spans::totals().returned_bytes;
  return census;
}

bool can_take_census() {
  lifecycle::for_each_mutex(probe);
  return !found_stuck_mutex;
}

}  // namespace arena::stats

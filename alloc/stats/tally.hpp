// From the records of spans to the figures of a census. The process itself and arena-stat both count with this, which
// is why they agree.
#pragma once

#include "caches/thread_cache.hpp"
#include "large/large.hpp"
#include "os/counters.hpp"
#include "slabs/slab.hpp"
#include "spans/free_spans.hpp"
#include "stats/census.hpp"

namespace arena::stats {

// What a tally needs of a span.
struct Sighted {
  Range range;
  SpanKind kind = SpanKind::kUnused;
  SizeClass size_class{};

  // Of a slab, its live flags; of a large block, its usable bytes; of a free span, the resident ones.
  size_t amount = 0;

  bool is_shared = false;  // of a slab: its heap is no one thread's
};

// What is particular to a slab is left to the caller.
inline Sighted sight(Span& span) {
  Sighted sighted{span.range, span.kind.load(kAcquire)};
  if (sighted.kind == SpanKind::kLarge || sighted.kind == SpanKind::kMapped) {
    sighted.amount = LargeBlock::of(span).usable_bytes;
  } else if (sighted.kind == SpanKind::kFree) {
    sighted.amount = FreeSpan::of(span).warmth == Warmth::kCold ? 0 : span.range.bytes;
  }
  return sighted;
}

// Programs ask for less than a class's size, and for more than that of the class below. Alignment is not considered.
inline size_t most_padding(size_t row) {
  return size_classes::kShapes[row].block_bytes - (row == 0 ? 0 : size_classes::kShapes[row - 1].block_bytes) - 1;
}

// A `Residency` has bytes_in(), as os::Residency. Without one, every page that may be resident is taken to be.
template <typename Residency>
class Tally {
 public:
  Tally(Census& census, Residency* residency) : census_(census), totals_(census.totals), residency_(residency) {}

  // Before the slabs: one block of the class has a live flag, though it was freed.
  void note_delayed(SizeClass size_class) {
    if (is_small(size_class)) ++delayed_[index_of(size_class)];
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

  void count_slab(Sighted span) {
    if (is_small(span.size_class)) {
      size_t& delayed = delayed_[index_of(span.size_class)];
      const size_t here = std::min(delayed, span.amount);
      delayed -= here;
      span.amount -= here;
    }
    const ClassShape& shape = shape_of(span.size_class);
    const size_t blocks = std::max(span.range.bytes / shape.stride, span.amount);
    const size_t live_bytes = span.amount * shape.block_bytes;
    const size_t resident_bytes = resident(span.range, span.range.bytes);
    const size_t rest = count_live(span.amount, live_bytes, resident_bytes);
    const size_t rounding = subtract_or_zero(resident_bytes, blocks * shape.block_bytes);
    totals_.rounding_bytes += rounding;
    totals_.most_padding_bytes += span.amount * most_padding(row_of(span.size_class));
    (span.is_shared ? totals_.global_free_bytes : totals_.thread_free_bytes) += rest - rounding;

    ClassCensus& row = census_.classes[row_of(span.size_class)];
    ++row.slabs;
    row.free_blocks += blocks - span.amount;
    row.live_blocks += span.amount;
    row.resident_bytes += resident_bytes;
  }

  Census& census_;
  arena_stats& totals_;
  Residency* residency_;
  std::array<size_t, kSmallClasses> delayed_{};
};

inline void count_events(arena_stats& totals, const decltype(os::event_counts)& counts) {
  const auto count_of = [&](os::Event event) { return counts[static_cast<size_t>(event)].load(kRelaxed); };
  totals.contended_locks = count_of(os::Event::kContendedLock);
  totals.futex_waits = count_of(os::Event::kFutexWait);
  totals.futex_wakes = count_of(os::Event::kFutexWake);
  totals.mmap_calls = count_of(os::Event::kMmap);
  totals.munmap_calls = count_of(os::Event::kMunmap);
  totals.mremap_calls = count_of(os::Event::kMremap);
  totals.madvise_calls = count_of(os::Event::kMadvise);
  totals.mincore_calls = count_of(os::Event::kMincore);
  totals.membarrier_calls = count_of(os::Event::kMembarrier);
}

inline size_t sum_resident(const arena_stats& totals) {
  return totals.live_bytes - totals.untouched_bytes + totals.rounding_bytes + totals.thread_free_bytes +
         totals.global_free_bytes + totals.bookkeeping_bytes;
}

// For where the kernel is not asked: records and flags for blocks of 128 bytes. The 1 is for the first heap.
inline size_t estimate_bookkeeping(size_t peak_used_bytes, size_t thread_caches) {
  return peak_used_bytes / (4 * kGranule) * sizeof(Span) + peak_used_bytes / 128 +
         (thread_caches + 1) * (sizeof(Heap) + sizeof(ThreadCache)) / 2;
}

// Takes out what the whole process lacks. The kernel reports a page that was only read as resident, though it is its
// one page of zeros; and without the kernel's word, all pages were taken to be.
inline void fit_to_process(arena_stats& totals, size_t anonymous_resident_bytes) {
  size_t excess = subtract_or_zero(sum_resident(totals), anonymous_resident_bytes);
  const auto take = [&](size_t most) { return std::min(most, std::exchange(excess, subtract_or_zero(excess, most))); };
  totals.untouched_bytes += take(totals.live_bytes - totals.untouched_bytes);
  totals.thread_free_bytes -= take(totals.thread_free_bytes);
  totals.global_free_bytes -= take(totals.global_free_bytes);
}

}  // namespace arena::stats

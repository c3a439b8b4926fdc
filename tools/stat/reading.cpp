// The process's own census first empties all bins, outboxes and inboxes into their slabs. We may change nothing, so we
// note what is in them, and put it back into our copies of the slabs.
#include "reading.hpp"

#include <unordered_set>

#include "heaps.hpp"
#include "locate.hpp"
#include "stats/tally.hpp"

namespace arena::outside {
namespace {

// Whether the allocator's code can be run on it. A sound heap has such records too, while a thread is changing them.
bool makes_sense(Span& span) {
  const Range range = span.range;
  constexpr size_t kEnd = bit(os::kAddressBits);
  if (range.empty() || range.start >= kEnd || range.bytes >= kEnd || (range.start | range.bytes) % kPageUnit != 0) {
    return false;
  }
  if (!span.is(SpanKind::kSlab)) return true;
  const Slab& slab = Slab::of(span);
  return index_of(slab.size_class) < kClasses && range.bytes <= kMostSlabGranules * kGranule &&
         slab.blocks() <= kMostBlocks && slab.used <= slab.blocks() && slab.block_at(slab.blocks()) <= range.end();
}

uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole) {
  return part >= whole ? amount : static_cast<uint64_t>(static_cast<__uint128_t>(amount) * part / whole);
}

class SpanWalk {
 public:
  SpanWalk(Memory& memory, const Heaps& heaps, Figures& figures)
      : memory_(memory),
        heaps_(heaps),
        figures_(figures),
        totals_(figures.census.totals),
        tally_(figures.census, memory.knows_pages() ? &memory : nullptr) {}

  void count(const spans::Shard& shard) {
    std::unordered_set<const void*> seen;
    for (const SpanRecords::Page* remote = shard.records.newest_page(); remote != nullptr;) {
      if (!seen.insert(remote).second) throw Failure{Cause::kDamaged, "its spans' records run in a circle"};
      Copy<SpanRecords::Page> page = memory_.copy(remote, "a span's record");
      for (Span& span : page->spans) count(span);
      remote = page->older;
    }
  }

  // Takes out of the live blocks those that were free but in no run: each class's listed ones, and in proportion the
  // travelling ones that were not followed.
  void finish() {
    const uint64_t unplaced = subtract_or_zero(heaps_.travelling_bytes, travelling_bytes_);
    const uint64_t in_slabs = totals_.live_bytes - figures_.census.large_bytes;
    for (size_t row = 0; row < kSizes; ++row) {
      const uint64_t live = figures_.census.classes[row].live_blocks;
      free_blocks(row, std::min(live, heaps_.listed_blocks[row] + share_of(live, unplaced, in_slabs)));
    }
  }

 private:
  [[nodiscard]] uint64_t free_bytes() const { return totals_.thread_free_bytes + totals_.global_free_bytes; }

  void count(Span& span) {
    const SpanKind kind = span.kind.load(kRelaxed);
    if (kind == SpanKind::kUnused || kind == SpanKind::kInHand) return;
    if (kind > SpanKind::kMapped) throw Failure{Cause::kDamaged, "a span's record was overwritten"};
    if (!makes_sense(span)) {
      if (++senseless_ > 2 * (figures_.threads + 1)) throw Failure{Cause::kDamaged, "spans' records were overwritten"};
      return;
    }
    // Spans that merge meanwhile may be seen twice.
    if ((span_bytes_ += span.range.bytes) > 4 * figures_.process.address_space) {
      throw Failure{Cause::kDamaged, "its spans are larger than its address space"};
    }
    if (kind == SpanKind::kSlab) return count(Slab::of(span));

    stats::Sighted sighted = stats::sight(span);
    sighted.amount = std::min(sighted.amount, span.range.bytes);
    const uint64_t free_before = free_bytes();
    tally_.count(sighted);
    figures_.waiting_bytes += free_bytes() - free_before;
  }

  void count(Slab& slab) {
    for (const FreeRun& run : heaps_.runs_in(slab.span().range)) put_back(slab, run);
    stats::Sighted sighted = stats::sight(slab.span());
    const Heap* owner = slab.owner.load(kRelaxed);
    sighted.is_shared = heaps_.shared.contains(owner);
    sighted.is_examined = sighted.is_shared || heaps_.of_threads.contains(owner);

    const uint64_t free_before = free_bytes();
    const uint64_t untouched_before = totals_.untouched_bytes;
    tally_.count(sighted);
    untouched_[stats::row_of(slab.size_class)] += totals_.untouched_bytes - untouched_before;
    if (const uint64_t free = free_bytes() - free_before; free >= kPageUnit) {
      figures_.waiting_bytes += std::min(free, bytes_in_free_pages(slab));
    }
  }

  void put_back(Slab& slab, const FreeRun& run) {
    const size_t index = slab.shape().index_at(subtract_or_zero(run.address, slab.span().first_block()));
    if (index >= slab.blocks()) return;
    uint64_t& word = slab.bitmap[index / kWordBits];
    slab.used = static_cast<uint16_t>(subtract_or_zero(slab.used, count_bits(run.blocks & ~word)));
    word |= run.blocks;
    if (run.is_travelling) travelling_bytes_ += count_bits(run.blocks) * slab.shape().block_bytes;
  }

  uint64_t bytes_in_free_pages(const Slab& slab) {
    uint64_t pages = slab.free_pages();
    if (!memory_.knows_pages()) return count_bits(pages & ~slab.absent_pages) * kPageUnit;
    uint64_t bytes = 0;
    while (pages != 0) {
      const size_t first = lowest_bit(pages);
      const auto length = static_cast<size_t>(std::countr_one(pages >> first));
      pages &= ~bits_between(first, first + length - 1);
      const Range stretch{slab.span().range.start + first * kPageUnit, length * kPageUnit};
      bytes += memory_.bytes_in(stretch.inner(os::page_size()));
    }
    return bytes;
  }

  // They are taken to be untouched as often as the class's other blocks.
  void free_blocks(size_t row, uint64_t blocks) {
    if (blocks == 0) return;
    stats::ClassCensus& of_class = figures_.census.classes[row];
    const uint64_t bytes = blocks * size_classes::kShapes[row].block_bytes;
    const uint64_t untouched = share_of(untouched_[row], blocks, of_class.live_blocks);
    of_class.live_blocks -= blocks;
    of_class.free_blocks += blocks;
    totals_.live_blocks -= blocks;
    totals_.live_bytes -= bytes;
    totals_.most_padding_bytes -= blocks * stats::most_padding(row);
    totals_.untouched_bytes -= untouched;
    (heaps_.threads_own_slabs ? totals_.thread_free_bytes : totals_.global_free_bytes) += bytes - untouched;
    figures_.waiting_bytes += bytes - untouched;
  }

  Memory& memory_;
  const Heaps& heaps_;
  Figures& figures_;
  arena_stats& totals_;
  stats::Tally<Memory> tally_;
  std::array<uint64_t, kSizes> untouched_{};
  uint64_t travelling_bytes_ = 0;  // that were put back
  uint64_t span_bytes_ = 0;
  uint64_t senseless_ = 0;
};

uint64_t count_bookkeeping(Memory& memory, const stats::Record& record, const Footprint& process) {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::unordered_set<const void*> seen;
  for (const auto* remote = *memory.copy(record.newest_bookkeeping, "the bookkeeping"); remote != nullptr;) {
    const bookkeeping::Mapping mapping = *memory.copy(remote, "the bookkeeping");
    if (!seen.insert(remote).second || mapping.bytes > process.address_space - mapped) {
      throw Failure{Cause::kDamaged, "the list of its bookkeeping was overwritten"};
    }
    mapped += mapping.bytes;
    resident += memory.bytes_in({address_of(remote), mapping.bytes});
    remote = mapping.older;
  }
  return resident;
}

void copy_settings(const Settings& source, Reading& reading) {
  for (size_t setting = 0; setting < kSettingCount; ++setting) {
    std::array<char, PATH_MAX> text{};
    Output out(text);
    write_setting(out, source, setting);
    reading.settings[setting] = out.held();
  }
}

Reading read(const Process& process, Sharing sharing) {
  Memory memory(process);
  Copy<stats::Record> record = find_record(process, memory);
  Reading reading{.process = process, .is_estimated = !memory.knows_pages()};
  reading.library_version = library_version_of(*record);
  copy_settings(*memory.copy(record->settings, "the settings"), reading);

  Figures& figures = reading.figures;
  figures.process = process.footprint(Sharing::kInFull);
  figures.threads = process.threads();
  const uint32_t helper = memory.copy(record->helper_state, "the helper's state")->load(kRelaxed);
  figures.helper_threads = helper == returning::kTicking || helper == returning::kParked ? 1 : 0;

  const Heaps heaps = read_heaps(memory, *record);
  SpanWalk walk(memory, heaps, figures);
  auto shards = memory.copy_sparse(record->shards, "the shards");
  for (const spans::Shard& shard : *shards) walk.count(shard);
  walk.finish();

  // From here on, as take_census().
  arena_stats& totals = figures.census.totals;
  Copy<Account> its = memory.copy(record->account, "the account");
  stats::count_events(totals, *memory.copy(record->events, "the counts of events"));
  totals.thread_heaps = heaps.of_threads.size();
  totals.remote_frees = heaps.remote_frees;
  totals.bookkeeping_bytes = memory.knows_pages() ? count_bookkeeping(memory, *record, figures.process)
                                                  : stats::estimate_bookkeeping(its->peak_used, totals.thread_heaps);
  const Footprint before = std::exchange(figures.process, process.footprint(sharing));
  stats::fit_to_process(totals, std::max(before.anonymous, figures.process.anonymous));
  figures.waiting_bytes = std::min(figures.waiting_bytes, totals.thread_free_bytes + totals.global_free_bytes);
  totals.resident_bytes = stats::sum_resident(totals);
  totals.mapped_bytes = its->mapped;
  totals.returned_bytes = its->returned;
  totals.peak_live_bytes = std::max<uint64_t>(its->peak_live, totals.live_bytes);
  uint64_t peak = its->peak_footprint + totals.bookkeeping_bytes;
  if (figures.process.peak != 0) peak = std::min(peak, figures.process.peak);
  totals.peak_resident_bytes = std::max<uint64_t>({peak, its->peak_resident, totals.resident_bytes});
  return reading;
}

}  // namespace

// What looks like damage may be a change that we saw half of. And if the thread that we read through ends, what we got
// may be cut short, though the process lives on.
Reading take_reading(Process process, Sharing sharing) {
  constexpr int kTries = 3;
  for (int tries = 1;; ++tries) {
    try {
      Reading reading = read(process, sharing);
      if (process.is_unchanged()) return reading;
    } catch (const Failure& failure) {
      if (process.is_unchanged() && (failure.cause != Cause::kDamaged || tries == kTries)) throw;
    }
    if (tries == kTries) throw Failure{Cause::kEnded};
    process = process.again();
  }
}

}  // namespace arena::outside

// The process's own census (stats/census.cpp), taken on copies of its records and flags.
#include "reading.hpp"

#include "common/locate.hpp"
#include "profile/sites.hpp"
#include "stats/tally.hpp"

namespace arena::outside {
namespace {

// What the heaps and the threads' caches say about the slabs, by addresses in the process.
struct Owners {
  std::unordered_set<const Heap*> heaps_of_threads;
  std::vector<uintptr_t> delayed_flags;  // sorted
};

Owners read_owners(Memory& memory, const stats::Record& record, arena_stats& totals) {
  Owners owners;
  const Heap* newest_heap = memory.copy(record.newest_heap, "the heaps")->load(kRelaxed);
  const ThreadCache* newest_cache = memory.copy(record.newest_cache, "the threads' caches")->load(kRelaxed);
  memory.for_each_listed(newest_heap, "its heaps", [&](const Heap& heap, const Heap* remote) {
    if (heap.is_threads()) owners.heaps_of_threads.insert(remote);
    totals.remote_frees += heap.remote_frees;
  });
  memory.for_each_listed(newest_cache, "its threads' caches", [&](const ThreadCache& cache, const ThreadCache*) {
    ++totals.thread_heaps;
    totals.remote_frees += cache.remote_frees;
    const std::span remote = cache.delayed();
    if (remote.empty()) return;
    std::array<ThreadCache::Delayed, ThreadCache::kMostDelayed> room;
    const std::span delayed = std::span(room).first(std::min(remote.size(), room.size()));
    if (remote.size() > room.size() || !memory.try_read(address_of(remote.data()), std::as_writable_bytes(delayed))) {
      throw Failure{Cause::kDamaged, "a thread's cache was overwritten"};
    }
    for (const ThreadCache::Delayed& entry : delayed) owners.delayed_flags.push_back(address_of(entry.flag));
  });
  std::ranges::sort(owners.delayed_flags);
  return owners;
}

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
         slab.blocks <= kMostBlocks && slab.blocks == range.bytes / slab.shape().stride && range.contains(slab.start) &&
         slab.block_at(slab.blocks) <= range.end() && slab.flags != nullptr;
}

class SpanWalk {
 public:
  SpanWalk(Memory& memory, const Owners& owners, Figures& figures)
      : memory_(memory),
        owners_(owners),
        figures_(figures),
        tally_(figures.census, memory.knows_pages() ? &memory : nullptr) {}

  // One system call reads the flags of all slabs on a page of records.
  void count(const SpanRecords::Page& page) {
    auto spans =
        memory_.copy_sparse(reinterpret_cast<const SpanRecords::Spans*>(page.spans.data()), "its spans' records");
    std::vector<Slab*> slabs;
    std::vector<iovec> theirs;
    std::vector<iovec> ours;
    for (Span& span : *spans) {
      if (!is_countable(span)) continue;
      if (span.is(SpanKind::kSlab)) {
        Slab& slab = Slab::of(span);
        theirs.push_back({slab.flags, slab.blocks});
        ours.push_back({flags_[slabs.size()].data(), slab.blocks});
        slabs.push_back(&slab);
      } else {
        stats::Sighted sighted = stats::sight(span);
        sighted.amount = std::min(sighted.amount, span.range.bytes);
        figures_.waiting_bytes += count_for_free_bytes(sighted);
      }
    }
    if (!memory_.try_read(theirs, ours)) throw Failure{Cause::kDamaged, "the address of a slab's flags is wrong"};
    for (size_t index = 0; index < slabs.size(); ++index) count(*slabs[index], flags_[index]);
  }

 private:
  using Flags = std::array<State, kMostBlocks>;

  bool is_countable(Span& span) {
    const SpanKind kind = span.kind.load(kRelaxed);
    if (kind == SpanKind::kUnused || kind == SpanKind::kInHand) return false;
    if (kind > SpanKind::kMapped) throw Failure{Cause::kDamaged, "a span's record was overwritten"};
    if (!makes_sense(span)) {
      if (++senseless_ > 2 * (figures_.threads + 1)) throw Failure{Cause::kDamaged, "spans' records were overwritten"};
      return false;
    }
    // Spans that merge meanwhile may be seen twice.
    if ((span_bytes_ += span.range.bytes) > 4 * figures_.process.address_space) {
      throw Failure{Cause::kDamaged, "its spans are larger than its address space"};
    }
    return true;
  }

  uint64_t count_for_free_bytes(const stats::Sighted& sighted) {
    const arena_stats& totals = figures_.census.totals;
    const uint64_t before = totals.thread_free_bytes + totals.global_free_bytes;
    tally_.count(sighted);
    return totals.thread_free_bytes + totals.global_free_bytes - before;
  }

  // In our copy, the blocks on threads' stacks and their delayed frees become free, as a flush would make them.
  void count(Slab& slab, Flags& flags) {
    const Range remote{address_of(slab.flags), slab.blocks};
    std::fill(flags.begin() + slab.blocks, flags.begin() + slab.groups() * kGroup, State::kNoBlock);
    if (slab.detour == Detour::kStack)
      std::replace(flags.begin(), flags.begin() + slab.blocks, State::kCached, State::kFree);
    for (auto delayed = std::ranges::lower_bound(owners_.delayed_flags, remote.start);
         delayed != owners_.delayed_flags.end() && remote.contains(*delayed); ++delayed) {
      flags[*delayed - remote.start] = State::kFree;
    }
    slab.flags = reinterpret_cast<Flag*>(flags.data());

    const bool is_shared = !owners_.heaps_of_threads.contains(slab.heap.load(kRelaxed));
    const uint64_t free =
        count_for_free_bytes({slab.span().range, SpanKind::kSlab, slab.size_class, slab.count_used(), is_shared});
    if (free >= kPageUnit) figures_.waiting_bytes += std::min(free, bytes_in_free_pages(slab));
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

  alignas(kCacheLine) std::array<Flags, SpanRecords::kPerPage> flags_{};
  Memory& memory_;
  const Owners& owners_;
  Figures& figures_;
  stats::Tally<Memory> tally_;
  uint64_t span_bytes_ = 0;
  uint64_t senseless_ = 0;
};

uint64_t count_bookkeeping(Memory& memory, const stats::Record& record, const Footprint& process) {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  const bookkeeping::Mapping* newest = *memory.copy(record.newest_bookkeeping, "the bookkeeping");
  memory.for_each_listed(newest, "its bookkeeping", [&](const bookkeeping::Mapping& mapping, const void* remote) {
    if (mapping.bytes > process.address_space - mapped) {
      throw Failure{Cause::kDamaged, "its bookkeeping is larger than its address space"};
    }
    mapped += mapping.bytes;
    resident += memory.bytes_in({address_of(remote), mapping.bytes});
  });
  return resident;
}

Reading read(const Process& process, Sharing sharing) {
  Memory memory(process);
  Copy<stats::Record> record = find_record(process, memory);
  Reading reading{.process = process, .is_estimated = !memory.knows_pages()};
  reading.library_version = library_version_of(*record);
  Copy<Settings> its_settings = memory.copy(record->settings, "the settings");
  for (size_t setting = 0; setting < kSettingCount; ++setting)
    reading.settings[setting] = text_of_setting(*its_settings, setting);
  reading.sampling_rate = memory.copy(record->ledger, "the heap profile")->rate;

  Figures& figures = reading.figures;
  figures.process = process.footprint(Sharing::kInFull);
  figures.threads = process.threads();
  const uint32_t helper = memory.copy(record->helper_state, "the helper's state")->load(kRelaxed);
  figures.helper_threads = is_helper_running(helper) ? 1 : 0;

  arena_stats& totals = figures.census.totals;
  const Owners owners = read_owners(memory, *record, totals);
  SpanWalk walk(memory, owners, figures);
  auto shards = memory.copy_sparse(record->shards, "the shards");
  for (const spans::Shard& shard : *shards) {
    memory.for_each_listed(shard.records.newest_page(), "its spans' records",
                           [&](SpanRecords::Page& page, const void*) { walk.count(page); });
  }

  // From here on, as take_census().
  Copy<Account> its = memory.copy(record->account, "the account");
  stats::count_events(totals, *memory.copy(record->events, "the counts of events"));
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

#include "heaps.hpp"

#include "stats/census.hpp"

namespace arena::outside {
namespace {

// Each takes a system call. With fewer, more of the travelling blocks would be put down to size classes by a guess.
constexpr size_t kMostParcels = 8192;

class HeapWalk {
 public:
  HeapWalk(Memory& memory, Heaps& heaps) : memory_(memory), heaps_(heaps) {}

  void note(Heap& heap) {
    heaps_.remote_frees += heap.remote_frees;
    for_each_class([&](SizeClass size_class) {
      const Run& run = heap.bin(size_class).run();
      note({run.base, run.blocks, false});

      // A bin that is being closed or refilled may seem to list fewer than none.
      const auto listed = static_cast<int32_t>(heap.binned_blocks(size_class) - count_bits(run.blocks));
      heaps_.listed_blocks[stats::row_of(size_class)] += static_cast<uint64_t>(std::max(listed, 0));
    });
    for (const uintptr_t first : heap.inbox.firsts()) follow(first);
  }

  void note(const Outbox& outbox) {
    heaps_.travelling_bytes += outbox.bytes();
    outbox.for_each(
        [&](const Run& run) {
          note({run.base, run.blocks, true});
        },
        [&](uintptr_t first) { follow(first); });
  }

 private:
  void note(const FreeRun& run) {
    if (run.blocks != 0) heaps_.runs.push_back(run);
  }

  // A parcel that has arrived meanwhile leads nowhere.
  void follow(uintptr_t block) {
    for (std::array<uint64_t, 2> words{}; block != 0 && parcels_ < kMostParcels; ++parcels_) {
      if (!memory_.try_read(block, std::as_writable_bytes(std::span(words)))) return;
      const uintptr_t next = Parcel{block, words[0]}.next_from(words[1]);
      if (next % kBlockAlignment != 0 || next >= bit(os::kAddressBits)) return;
      note({std::exchange(block, next), words[0], true});
    }
  }

  Memory& memory_;
  Heaps& heaps_;
  size_t parcels_ = 0;
};

}  // namespace

std::span<const FreeRun> Heaps::runs_in(Range range) const {
  const auto first = std::ranges::lower_bound(runs, range.start, {}, &FreeRun::address);
  return {first, std::find_if(first, runs.end(), [&](const FreeRun& run) { return run.address >= range.end(); })};
}

Heaps read_heaps(Memory& memory, const stats::Record& record) {
  Heaps heaps;
  HeapWalk walk(memory, heaps);
  const DesignName design = memory.copy(record.settings, "the settings")->design;
  heaps.threads_own_slabs = design == DesignName::kTiered || design == DesignName::kPerThread;

  // The newest is read before any heap's pages are looked at, so those with the links of the list are known as touched.
  const ThreadHeap* remote = memory.copy(record.newest_thread_heap, "the threads' heaps")->load(kRelaxed);
  while (remote != nullptr) {
    Copy<ThreadHeap> heap = memory.copy_sparse(remote, "a thread's heap");
    if (heap->kind != HeapKind::kThread || !heaps.of_threads.insert(remote).second) {
      throw Failure{Cause::kDamaged, "the list of its threads' heaps was overwritten"};
    }
    walk.note(*heap);
    walk.note(heap->outbox());
    remote = heap->older;
  }

  auto shared = memory.copy_sparse(record.shared_heaps, "the shared heaps");
  for (const Atomic<SharedHeap*>& entry : *shared) {
    const SharedHeap* heap = entry.load(kRelaxed);
    if (heap != nullptr && heaps.shared.insert(heap).second) walk.note(*memory.copy_sparse(heap, "a shared heap"));
  }

  heaps.travelling_bytes += memory.copy(record.account, "the account")->travelling_bytes;
  if (static_cast<int64_t>(heaps.travelling_bytes) < 0) heaps.travelling_bytes = 0;
  std::ranges::sort(heaps.runs, {}, &FreeRun::address);
  return heaps;
}

}  // namespace arena::outside

#include "returning/allowance.hpp"

#include "caches/thread_caches.hpp"
#include "heaps/global_heap.hpp"
#include "settings/settings.hpp"

namespace arena::returning {
namespace {

// For each thread, under a helper: about what is in flight between a producer and its consumer. Sleepers have caches
// too, so all together get no more than is live.
constexpr size_t kSlackPerThread = 2 * kMiB;

// What heaps and threads keep serves them alone, so it stays far smaller than a reserve can be. It also stays below the
// heaps' share, or each dip of the allowance would take it away.
constexpr size_t kMostToKeep = 64 * kMiB;

template <typename T>
void update(Relaxed<T>& shared, T value) {
  if (shared != value) shared = value;  // all threads read its line
}

// Under a helper, a fifth of the peak may wait unearned, which keeps a program that turns to other memory within a
// quarter of glibc's peak. And since nothing waits for long, only a cap that the user has chosen applies.
size_t by_the_rule(bool is_helped) {
  const size_t cap = settings.reserve;
  if (!is_helped) return std::min(reserve.size(), cap);
  const size_t bytes = std::max({reserve.size(), reserve_with_helper.size(), Reserve::kSmall}) +
                       subtract_or_zero(account.peak_used, account.mapping_bytes) / 5;
  return cap == kDefaultReserve ? bytes : std::min(bytes, cap);
}

// It does not grow with a reserve, since a pool of threads would fill any. The global heap's own bins come off twice,
// as about as much again lies in their other slabs. Each core adds the first pages of one thread's small classes,
// which take less than a shard for that core would.
size_t most_for_caches() {
  constexpr size_t kForAllBins = 14 * kMiB;
  constexpr size_t kLeast = 3 * kMiB;
  return std::max(subtract_or_zero(kForAllBins, 2 * global_heap::shared_bins_bytes()), kLeast) + live_bytes() / 16 +
         global_heap::count_cores() * kSmallClasses * kPageUnit;
}

// The unused rests of huge pages have to be a small share of the heap, and near the soft limit there is no room for
// any. Where base pages are larger, a huge one is 32 or 512 MiB, which is too coarse.
void limit_spans(bool is_tight) {
  constexpr size_t kHeapForEachHugeShard = 12 * kMiB;
  HugePages wish = settings.huge_pages;
  if (is_tight || os::page_size() != kPageUnit) wish = HugePages::kOff;
  spans::Limits& limits = spans::limits;
  update(limits.huge_for, wish == HugePages::kAlways   ? spans::HugeFor::kEverything
                          : wish == HugePages::kOff    ? spans::HugeFor::kNothing
                          : account.used >= 2 * kChunk ? spans::HugeFor::kFilledSpans
                                                       : spans::HugeFor::kNoneAskedFor);
  update(limits.huge_shards, std::min(1 + account.used / kHeapForEachHugeShard, spans::kShards));
  update(limits.keeps_pages, wants_no_faults() || settings.return_delay == os::kForever);
  update(limits.least_mapping, std::bit_floor(std::max(4 * kGranule, account.mapped / 1024)));
}

}  // namespace

// What the heap has fallen below its peak, and a sixteenth of the peak and the gaps on top. Those end at a quarter, by
// which we may pass glibc (docs/memory.md). Blocks in mappings of their own leave no gaps, and do not count.
size_t most_free_while_growing() {
  const size_t peak = subtract_or_zero(account.peak_live, account.mapping_live);
  const size_t fallen =
      std::min(subtract_or_zero(account.peak_used, account.used), subtract_or_zero(account.peak_live, live_bytes()));
  const size_t beyond =
      std::clamp(peak / 16 + gaps.size(), has_helper() ? Reserve::kSmall : 0, peak / 4 + Reserve::kSmall);
  return has_clock() ? fallen + beyond + kept_on_request : kEverything;
}

void keep_on_request(size_t bytes) {
  kept_on_request = bytes;
  decide();
}

bool has_clock() { return settings.return_delay != os::kForever && kept_on_request != kEverything; }

// `bytes` is the allowance. Of that, heaps and threads' caches may borrow `share`, which stays under heaps_share() so
// that they are not pressed as soon as they have it. While arena is lenient, they may hold `slack` on top.
void decide() {
  const os::Milliseconds delay = settings.return_delay;
  bool is_lenient = has_helper() && delay != 0;
  size_t bytes = delay == os::kForever ? kEverything : delay == 0 ? 0 : by_the_rule(is_lenient);
  bytes = std::max<size_t>(bytes, kept_on_request);

  // The last quarter of the soft limit is left to live blocks, and to the rest of the process.
  const size_t limit = settings.soft_limit / 4 * 3;
  const size_t under_soft_limit = limit == 0 ? SIZE_MAX : subtract_or_zero(limit, account.used);
  if (under_soft_limit < bytes || settings.reserve < kDefaultReserve)
    is_lenient = false;  // a cap holds for every kind, and at once
  bytes = std::min(bytes, under_soft_limit);
  const size_t slack = is_lenient ? std::min<size_t>({kSlackPerThread * ThreadCaches::attached,
                                                      kSlackPerThread + live_bytes(), under_soft_limit - bytes})
                                  : 0;

  update(allowance.bytes, bytes);
  const size_t share = std::min(bytes / 3 * 2, kMostToKeep);
  update(allowance.slack, slack + subtract_or_zero(kLeastForCaches, share));
  update(allowance.is_strict, !is_lenient);

  // Threads' caches come first. The figures move in steps, so that they seldom change.
  constexpr size_t kStep = 64 * kKiB;
  const size_t for_caches =
      is_lenient ? most_for_caches() : std::min(most_for_caches(), std::max(share, kLeastForCaches));
  update(account.in_caches.limit, align_down(for_caches, kStep));
  update(account.borrowed.limit,
         subtract_or_zero(share + slack / 2, is_lenient ? 0 : align_up(account.in_caches, kStep)));
  limit_spans(under_soft_limit < 2 * kChunk);
}

}  // namespace arena::returning

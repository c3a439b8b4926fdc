// The one account of the heap's memory. The layers up to caches/ count here what they hold, and returning/ reads it.
#pragma once

#include <algorithm>
#include <array>

#include "base/bits.hpp"
#include "os/atomic.hpp"

namespace arena {

// More shards of the spans mean less waiting on many cores, and more memory that waits in pieces.
inline constexpr size_t kSpanShards = 16;

// A sum with a limit, which returning/ sets.
struct Quota : Sum {
  explicit constexpr Quota(size_t first_limit) : limit(first_limit) {}

  // Adds as much of `bytes` as fits, and returns that.
  size_t add_up_to(size_t bytes) {
    bytes = std::min(bytes, subtract_or_zero(limit, *this));
    add(bytes);
    return bytes;
  }

  Relaxed<size_t> limit;
};

// What threads' caches may keep whatever the settings say. It lets one thread have its fast path for all small sizes.
inline constexpr size_t kLeastForCaches = kMiB;

// In bytes. Each figure is right by itself, and two of them may be a moment apart.
struct Account {
  // ---- Spans ----
  alignas(kCacheLine) Sum used;  // in spans that are not free
  Sum waiting;                   // in free spans, and resident as far as we know
  Sum peak_used;
  Sum peak_footprint;  // of `used` and `waiting` together

  // Since returning/ last took them: new pages, those of them that are huge, and pages returned from inside slabs.
  Sum fetched;
  Sum fetched_huge;
  Sum swept;

  // For each shard, the largest block under kHugeBlock that was freed. Threads that race may note a smaller one.
  std::array<Relaxed<uint32_t>, kSpanShards> largest_freed;

  // ---- Free and resident in heaps and threads' caches ----
  alignas(kCacheLine) Quota borrowed{kMiB};  // room for the heaps' empty slabs and large blocks
  Quota in_caches{kLeastForCaches};          // room for the threads' bins, stacks and delayed frees
  Sum most_refused;                          // the most that refused requests would have made that, lately
  Sum loose;                                 // free pages inside slabs, as far as they are certain without a look
  Sum idle_flags;                            // resident pages of flags that no slab uses

  // Blocks that were not free when their slab was last counted, and large ones.
  // Heaps report in steps, so for a moment it may be below zero.
  alignas(kCacheLine) Sum live;
  Sum peak_live;
  Relaxed<size_t> rises;  // of `live`, since returning/ last cleared this; threads that race lose some

  // ---- For statistics ----
  alignas(kCacheLine) Sum mapped;
  Sum returned;  // to the kernel, ever
  Sum mappings;  // the number of blocks that have one of their own
  Sum mapping_bytes;
  Sum mapping_live;
  Sum peak_resident;  // the most that a census has reported

  void note_used(size_t more) {
    const size_t now = used.add(more);
    peak_used.raise_to(now);
    peak_footprint.raise_to(now + waiting);
  }

  void note_live(ptrdiff_t change) {
    const auto now = static_cast<ptrdiff_t>(live.add(static_cast<size_t>(change)));
    if (change <= 0) return;
    rises += static_cast<size_t>(change);
    if (now > 0) peak_live.raise_to(static_cast<size_t>(now));
  }
};

inline constinit Account account;

// A coarse clock, which returning/ advances. It wraps.
inline constinit Relaxed<uint8_t> current_tick;

// The number of forks that led to this process. It wraps.
inline constinit Relaxed<uint8_t> current_generation;

// In ticks.
enum class Age : uint8_t { kAny = 0, kStale = 3 };

inline bool has_age(uint8_t tick, Age age) {
  return static_cast<uint8_t>(current_tick - tick) >= static_cast<uint8_t>(age);
}

}  // namespace arena

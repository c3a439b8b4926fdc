// The one account of the heap's memory. The layers up to caches/ count here what they hold. returning/ reads it,
// decides what goes back to the kernel, and leaves its terms here for them to read.
#pragma once

#include <algorithm>

#include "base/bits.hpp"
#include "os/atomic.hpp"

namespace arena {

// In bytes. Each figure is right by itself, and two of them may be a moment apart.
struct Account {
  // ---- Spans ----
  alignas(kCacheLine) Sum used;  // in spans that are not free
  Sum waiting;                   // in free spans, and resident as far as we know
  Sum most_waiting;              // since returning/ last took this
  Sum fetched;                   // new pages, since returning/ last took this
  Sum swept;                     // pages returned from inside slabs, likewise
  Sum untouched;                 // in freed blocks that seem not to have used their pages, likewise
  Sum peak_used;
  Sum peak_footprint;  // of `used` and `waiting` together

  // ---- Free and resident in heaps and threads' caches ----
  alignas(kCacheLine) Sum borrowed;  // room for the heaps' empty slabs and large blocks
  Sum in_caches;                     // room for the threads' bins, stacks and delayed frees
  Sum most_refused;                  // what that would have come to, since returning/ last took this
  Sum loose;                         // free pages inside slabs, as far as they are certain without a look
  Sum idle_flags;                    // resident pages of flags that no slab uses

  // Blocks that were not free when their slab was last counted, and large ones.
  // Heaps report in steps, so for a moment it may be below zero.
  alignas(kCacheLine) Sum live;
  Sum peak_live;

  // ---- For statistics ----
  alignas(kCacheLine) Sum mapped;
  Sum returned;  // to the kernel, ever
  Sum mappings;  // the number of blocks that have one of their own
  Sum mapping_bytes;
  Sum mapping_live;
  Sum peak_resident;  // the most that a census has reported

  [[nodiscard]] size_t in_heaps() const { return borrowed + in_caches + loose; }

  void note_used(size_t more) {
    const size_t now = used.add(more);
    peak_used.raise_to(now);
    peak_footprint.raise_to(now + waiting);
  }

  void note_live(ptrdiff_t change) {
    const auto now = static_cast<ptrdiff_t>(live.add(static_cast<size_t>(change)));
    if (now > 0) peak_live.raise_to(static_cast<size_t>(now));
  }
};

inline constinit Account account;

// What threads' caches may keep whatever the settings say. It lets one thread have its fast path for all small sizes.
inline constexpr size_t kLeastForCaches = kMiB;

// What returning/ has decided. Only it writes here.
struct alignas(kCacheLine) Terms {
  Relaxed<size_t> lendable{kMiB};               // the limit of `account.borrowed`
  Relaxed<size_t> for_caches{kLeastForCaches};  // and of `account.in_caches`
  Relaxed<uint8_t> tick;                        // a coarse clock, which wraps; ages are counted in it
  Relaxed<bool> is_tight;                       // near the soft limit: no page is fetched before it is needed
  Relaxed<bool> keeps_pages;                    // M_TRIM_THRESHOLD: the program wants no page faults
  Relaxed<bool> keeps_mappings;  // M_MMAP_MAX: no block gets a mapping of its own, and nothing is unmapped
};

inline constinit Terms terms;

// The number of forks that led to this process. It wraps.
inline constinit Relaxed<uint8_t> current_generation;

// Room for a heap's cache to grow, up to `bytes` of it. It goes back by account.borrowed.subtract().
inline size_t borrow(size_t bytes) {
  bytes = std::min(bytes, subtract_or_zero(terms.lendable, account.borrowed));
  account.borrowed.add(bytes);
  return bytes;
}

// In ticks.
enum class Age : uint8_t { kAny = 0, kStale = 3 };

inline bool has_age(uint8_t tick, Age age) {
  return static_cast<uint8_t>(terms.tick - tick) >= static_cast<uint8_t>(age);
}

}  // namespace arena

// The allowance: how much free memory may be resident now. It is one figure, for the sum of all that the account shows.
// The limits of the layers below follow from it.
#pragma once

#include <numeric>

#include "returning/reserve.hpp"
#include "spans/account.hpp"
#include "spans/limits.hpp"

namespace arena::returning {

// A parked helper sleeps until it is woken. Relaxed: helper.cpp says what orders parking.
enum HelperState : uint32_t { kAbsent, kTicking, kParked, kStopping };
inline constinit Atomic<uint32_t> helper_state{kAbsent};

inline bool has_helper() {
  const uint32_t state = helper_state.load(kRelaxed);
  return state == kTicking || state == kParked;
}

// `account.live` may be below zero for a moment.
inline size_t live_bytes() { return std::min<size_t>(account.live, account.used); }

// With a shorter streak, a worker that does a few large jobs would keep them while it is idle. A helper thread returns
// what lies idle, so with one a program may also keep what a shorter streak has earned.
inline constinit Reserve reserve{5};
inline constinit Reserve reserve_with_helper{2};

// A gap is a free span between large blocks that is too short for the next. If returning gaps to make way for new pages
// causes a streak of refaults, the heap earns room for them above its peak.
inline constinit Reserve gaps{4};

inline constexpr std::array kReserves{&reserve, &reserve_with_helper, &gaps};
inline constexpr std::array kReservesForCycles{&reserve, &reserve_with_helper};

// The most that a reserve may reach without a streak. Each arena of glibc keeps twice the largest block that was freed,
// so we may as well.
inline size_t free_limit() {
  return std::max(Reserve::kSmall,
                  2 * std::accumulate(account.largest_freed.begin(), account.largest_freed.end(), size_t{0}));
}

// What M_TRIM_THRESHOLD asks to keep, however old.
inline constexpr size_t kEverything = SIZE_MAX / 4;
inline constinit Relaxed<size_t> kept_on_request;

// Programs also set a low threshold, to save memory.
inline bool wants_no_faults() { return kept_on_request >= 8 * kMiB; }

// As it was last worked out.
struct alignas(kCacheLine) Allowance {
  Relaxed<size_t> bytes{Reserve::kFloor};

  // What heaps and caches may hold on top. A helper thread gets to them within a second, so with one that is more, and
  // it is not strict: threads' caches, which have a limit of their own, and free pages inside slabs, which glibc never
  // returns, are left to the helper.
  Relaxed<size_t> slack;
  Relaxed<bool> is_strict{true};

  // The free bytes in heaps and caches that count against `bytes`.
  [[nodiscard]] size_t held() const {
    return subtract_or_zero(account.borrowed + (is_strict ? account.in_caches + account.loose : 0), slack);
  }

  // The free spans make way for the heaps. Past this, the heaps give up what they hold too.
  [[nodiscard]] size_t heaps_share() const { return bytes / 4 * 3; }

  [[nodiscard]] bool is_exceeded() const { return account.waiting + held() > bytes; }
  [[nodiscard]] bool presses_heaps() const { return held() > heaps_share() && is_exceeded(); }
};

inline constinit Allowance allowance;

// Works out the allowance, and passes the limits down that follow from it.
void decide();

// The free bytes that may stay resident while the process takes new pages.
size_t most_free_while_growing();

// What mallopt asks for.
void keep_on_request(size_t bytes);
inline void keep_mappings(bool keeps) { spans::limits.keeps_mappings = keeps; }

// Whether time returns memory at all.
bool has_clock();

}  // namespace arena::returning

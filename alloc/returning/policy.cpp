#include "returning/policy.hpp"

#include "caches/thread_caches.hpp"
#include "heaps/audit.hpp"
#include "returning/allowance.hpp"
#include "returning/rounds.hpp"
#include "settings/settings.hpp"
#include "spans/evidence.hpp"

namespace arena::returning {
namespace {

// Free spans go back after 3 to 4 ticks. A sleeping thread's memory takes up to 2 more to become free spans, and 1 more
// if an audit has to find it. So everything is back within twice the delay.
constexpr unsigned kTicksPerDelay = 4;

// Rounds for growth or pressure come at most once for so many bytes. More often, they would disturb more threads.
constexpr size_t kRoundStep = kMiB;

// So many sleepers cannot hold much.
constexpr size_t kFewCaches = 8;

struct alignas(kCacheLine) State {
  Relaxed<os::Milliseconds> last_tick_at;  // written under the visits' lock
  Relaxed<bool> has_stale;
  Relaxed<size_t> held_at_round;  // the least since the last round for pressure
  Relaxed<size_t> free_at_audit;  // the least since the last one for settle()
  Relaxed<size_t> caches;         // that had been made at the last slice
  unsigned ticks = 0;
  Sum growth;  // since the last round for it
};
constinit State state;

// ---- Age ----

// With the visits' lock.
void let_ticks_pass(unsigned ticks) {
  state.last_tick_at = os::now();
  for (; ticks != 0; --ticks) {
    current_tick += 1;
    spans::age();
    if (++state.ticks % kTicksPerDelay != 0) continue;
    if (account.rises < kRoundStep) evidence::forget();
    for (Reserve* each : kReserves) each->age(account.rises, kTicksPerDelay * tick_length());
    account.rises = 0;
  }
  state.has_stale = spans::has_stale();
  rounds::request(kTick);
}

// Without a helper, time passes when a slow path reads the clock. After a long sleep, two delays are enough to forget
// all.
void tick_if_due(os::Milliseconds now) {
  const os::Milliseconds last = state.last_tick_at;
  if (now < last + tick_length() || !has_clock() || !Visit::lock.try_lock()) return;
  if (last == 0) {
    state.last_tick_at = now;
  } else if (last == state.last_tick_at) {
    let_ticks_pass(static_cast<unsigned>(std::min<os::Milliseconds>((now - last) / tick_length(), 3 * kTicksPerDelay)));
  }
  Visit::lock.unlock();
}

bool is_worth_watching() { return account.waiting + account.borrowed > 4 * kMiB + kept_on_request; }

// While much waits and there is no helper, a thread that calls seldom has to keep reading the clock. So after each step
// of the clock, and each time that much more has come to wait, its next few calls are diverted.
bool watches_clock(os::Milliseconds now) {
  constexpr uint8_t kLooks = 16;
  struct Looking {
    uint16_t now;
    uint16_t kept_mib;
    uint8_t looks;
  };
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Looking looking{};

  if (!is_worth_watching() || !has_clock()) return false;
  const size_t kept = account.waiting + account.borrowed;
  const Looking before =
      std::exchange(looking, {static_cast<uint16_t>(now), static_cast<uint16_t>(kept / kMiB), looking.looks});
  if (before.now != looking.now || before.kept_mib < looking.kept_mib) looking.looks = kLooks;
  return looking.looks != 0 && --looking.looks != 0;
}

// ---- One slice ----

bool is_own_due(const ThreadCache* own) {
  return own != nullptr && (own->flushed_at != current_tick || own->must_flush);
}

void note_growth(size_t bytes) {
  if (wants_no_faults() || state.growth.add(bytes) < std::max(kRoundStep, account.used / 32)) return;
  state.growth.take();
  rounds::request(kGrowth);
}

void note_returned(size_t bytes) {
  for (Reserve* each : kReservesForCycles) each->note_returned(bytes, free_limit(), account.used);
}

// A new thread's cache counts towards a round like new pages, or a pool of threads that start one by one would use up
// all free spans before anyone looked at its sleepers.
void learn_of_caches() {
  if (const size_t wanted = account.most_refused.take(); wanted != 0) {
    reserve.raise_to(std::min(Reserve::kFloor + 2 * wanted, Reserve::kSmall));
  }
  if (const size_t caches = ThreadCaches::made, seen = state.caches; caches > seen) {
    state.caches = caches;
    if (caches > kFewCaches) note_growth((caches - seen) * kRoundStep / 4);
  }
}

// Tells the reserves of the pages that were swept and fetched. The result is whether any were fetched.
bool learn_of_pages(size_t block_bytes) {
  if (const size_t swept = account.swept.take(); swept != 0 && allowance.is_strict) note_returned(swept);
  const size_t fetched = account.fetched.take();
  if (fetched == 0) return false;
  const bool are_huge = 2 * account.fetched_huge.take() > fetched;
  for (Reserve* each : kReservesForCycles) each->note_fetched(fetched, free_limit(), are_huge);
  if (block_bytes > kLargestInSlab) gaps.note_fetched(fetched, 0, are_huge);
  if (ThreadCaches::made > 1) note_growth(fetched);
  return true;
}

bool flush(ThreadCache& own, Age age, Budget& budget) {
  const ThreadCache::Stay stay(own);
  return own.flush(age, budget);
}

// The caller's own cache first, then the others and the heaps by a round.
bool work_on_heaps(ThreadCache* own, Budget& budget) {
  bool is_done = !is_own_due(own) || flush(*own, own->must_flush ? Age::kAny : Age::kStale, budget);

  const size_t held = allowance.held();
  const bool is_news = held > state.held_at_round + std::min<size_t>(kRoundStep, allowance.bytes / 4);
  const bool needs_round = is_news && allowance.presses_heaps();
  if (needs_round) rounds::request(kPressure);
  if (needs_round || held < state.held_at_round) state.held_at_round = held;

  if (!rounds::is_pending() || !Visit::lock.try_lock()) return is_done;
  is_done = rounds::advance(own, budget) && is_done;
  state.held_at_round = std::min<size_t>(state.held_at_round, allowance.held());
  Visit::lock.unlock();
  return is_done;
}

// As many as the waiting spans would need if they became slabs of the smallest blocks.
size_t idle_flags_to_keep() { return 64 * kKiB + (account.waiting + kept_on_request) / kBlockAlignment; }

// `most_free` is a second limit, for a process that is growing. What goes back for its sake alone was gaps.
bool work_on_spans(size_t shard, size_t most_free, Budget& budget) {
  const size_t allowed = subtract_or_zero(allowance.bytes, allowance.held());
  const size_t keep = std::min(allowed, std::max(subtract_or_zero(most_free, account.loose), Reserve::kFloor));
  if (account.waiting > keep) {  // a little more than is due, or every free from here on would make a system call
    const size_t returned = spans::release(
        Age::kAny, std::max(keep - std::min(keep / 4, kMiB), std::min<size_t>(keep, kept_on_request)), shard, budget);
    if (keep < allowed) {
      gaps.note_returned(returned, 0, account.used);
    } else {
      note_returned(returned);
    }
    decide();
  }
  if (state.has_stale) {
    const size_t returned = spans::release(Age::kStale, kept_on_request, shard, budget);
    for (Reserve* each : kReservesForCycles) each->note_stale(returned);
    if (!budget.is_spent()) state.has_stale = false;
  }
  flag_pages::release(idle_flags_to_keep(), budget);
  spans::release_records(idle_flags_to_keep() / sizeof(Span), budget);
  return !budget.is_spent();
}

// True if nothing is left to do. Heaps and spans have a budget each, so that neither starves the other.
bool slice(ThreadCache* own, size_t shard, size_t block_bytes) {
  learn_of_caches();
  const size_t most_free = learn_of_pages(block_bytes) ? most_free_while_growing() : kEverything;
  decide();
  if (account.loose > most_free) rounds::request(kSweep);
  Budget for_heaps;
  Budget for_spans(Budget::kSlice + (block_bytes > kLargestInSlab ? 4 * price::of_pages(block_bytes) : 0));
  const bool are_heaps_done = work_on_heaps(own, for_heaps);
  bool are_spans_done = work_on_spans(shard, most_free, for_spans);

  // What went back may have shown that a large job is over, and lowered the allowance.
  if (are_spans_done && account.waiting > allowance.bytes)
    are_spans_done = work_on_spans(shard, kEverything, for_spans);
  return are_heaps_done && are_spans_done;
}

bool has_to_learn() {
  return account.fetched != 0 || ThreadCaches::made != state.caches ||
         (account.most_refused != 0 && reserve.size() < Reserve::kSmall);
}

// A tick's round is left to the helper, if there is one.
bool is_due(const ThreadCache* own, bool is_helped) {
  return has_to_learn() || allowance.is_exceeded() || is_own_due(own) || account.idle_flags > idle_flags_to_keep() ||
         (is_helped ? rounds::is_urgent() : rounds::is_pending() || state.has_stale);
}

}  // namespace

bool keep_up(ThreadCache* own, size_t shard, size_t block_bytes) {
  light_fence();  // pairs with the fence of a helper that parks
  const uint32_t helper = helper_state.load(kRelaxed);
  if (helper == kParked) {
    uint32_t parked = kParked;
    if (helper_state.compare_exchange_strong(parked, kTicking, kRelaxed)) os::futex_wake_one(helper_state);
  }
  if (helper == kTicking || helper == kParked) return is_due(own, true) && !slice(own, shard, block_bytes);

  // The clock's code would take more memory than a heap this small could return.
  constexpr size_t kLeastForClock = 128 * kKiB;
  if (account.peak_footprint < kLeastForClock && !allowance.is_exceeded() && !is_own_due(own)) return false;

  // A thread without a cache comes here at every call, and reads the clock only now and then.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint8_t calls = 0;
  if (own == nullptr && !is_worth_watching() && ++calls % 32 != 0)
    return is_due(own, false) && !slice(own, shard, block_bytes);

  const os::Milliseconds now = os::now();
  tick_if_due(now);
  return (is_due(own, false) && !slice(own, shard, block_bytes)) || watches_clock(now);
}

// Slabs that were emptied unnoticed count as nearly free. An audit for less would slow a program with a large heap
// whose threads come and go.
void settle(ThreadCache* own) {
  const auto free_in_slabs = [] { return account.used - live_bytes(); };
  const bool needs_audit = free_in_slabs() > state.free_at_audit + kRoundStep + account.used / 64;
  if (needs_audit) rounds::request(kAudit);
  constexpr int kMostSlices = 100'000;  // other threads may free as fast as this one returns
  for (int slices = 0; slices < kMostSlices && !slice(own, 0, 0); ++slices) {
  }
  if (needs_audit || free_in_slabs() < state.free_at_audit) state.free_at_audit = free_in_slabs();
}

size_t trim(ThreadCache* own) {
  const size_t before = account.returned;
  Budget budget = Budget::endless();
  if (own != nullptr) flush(*own, Age::kAny, budget);
  {
    const os::Guard guard(Visit::lock);
    rounds::request(kTrim);
    rounds::finish(own);
  }
  spans::release(Age::kAny, 0, 0, budget);
  flag_pages::release(0, budget);
  spans::release_records(0, budget);
  account.swept.take();
  for (Reserve* each : kReserves) each->forget();
  evidence::forget();
  decide();
  return account.returned - before;
}

void make_room(ThreadCache* own) {
  trim(own);
  spans::unmap_free();
}

os::Milliseconds tick_length() {
  constexpr os::Milliseconds kShortest = 10;  // the clock is no finer
  return std::max(settings.return_delay / kTicksPerDelay, kShortest);
}

void tick() {
  const os::Guard guard(Visit::lock);
  if (has_clock()) let_ticks_pass(1);
}

bool work() { return !slice(nullptr, 0, 0); }

// A round has the active heaps and caches to itself, and is caught between two of its steps only with the lock.
bool holds_anything() {
  const os::Guard guard(Visit::lock);
  return has_clock() && (!active_caches.empty() || !active_heaps.empty() || audit::is_pending() ||
                         rounds::is_pending() || account.waiting > kept_on_request);
}

void before_fork() { Visit::lock.drain(); }

void after_fork_in_child() {
  Visit::lock.reclaim();
  rounds::forget();
}

void start_anew() {
  helper_state.store(kAbsent, kRelaxed);
  for (Reserve* each : kReserves) each->forget();
  decide();
}

}  // namespace arena::returning

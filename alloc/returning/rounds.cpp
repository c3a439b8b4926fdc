#include "returning/rounds.hpp"

#include "caches/thread_caches.hpp"
#include "heaps/audit.hpp"
#include "heaps/heaps.hpp"
#include "returning/allowance.hpp"

namespace arena::returning::rounds {
namespace {

// The slices of an audit in a tick's round, enough for a heap of about 1 GiB. A larger one takes several ticks.
constexpr size_t kAuditSlicesInATick = 32;

constinit Atomic<uint32_t> requested{0};  // relaxed: the round reads all that it needs anew

// The round in progress, under the visits' lock. Those that are left follow the current ones by `next_active`.
constinit Relaxed<uint32_t> reasons;  // 0 between rounds
constinit ThreadCache* current_cache = nullptr;
constinit size_t audit_slices = 0;
constinit bool has_taken_heaps = false;
constinit bool has_dropped = false;  // anything, so that a free may have raced its last filing
constinit Heap* current_heap = nullptr;
constinit bool has_begun_current = false;
constinit bool is_current_asleep = false;

enum class Outcome : uint8_t { kUnfinished, kStillActive, kDropped };

bool is_for(uint32_t reason) { return (reasons & reason) != 0; }
bool has_lent_too_much() { return is_for(kPressure) && account.borrowed > account.borrowed.limit; }

// A bin's first slab is charged for when it has come, so caches may pass their limit by a little.
bool are_caches_overdrawn() { return account.in_caches > account.in_caches.limit / 4 * 5; }

// A thread that is awake flushes its own cache when it finds the gate closed. Only a trim does not wait for that.
Outcome tend(ThreadCache& cache, Budget& budget) {
  if (!has_begun_current) {
    const bool may_hold_much = are_caches_overdrawn() || (is_for(kGrowth) && cache.has_later_slabs);
    if (!is_for(kTick | kTrim) && !may_hold_much) return Outcome::kStillActive;
    has_begun_current = true;
    is_current_asleep = cache.is_inherited() || (!cache.has_woken && !cache.is_open());
    cache.has_woken = false;
    if (is_for(kTrim) || are_caches_overdrawn()) cache.must_flush = true;
    Visit::close(cache);
  }
  if ((!is_current_asleep && !is_for(kTrim)) || cache.has_woken) return Outcome::kStillActive;

  const Visit visit(cache);
  budget.spend(price::kSystemCall);
  if (visit.outcome() == Visit::Outcome::kOwnerIsInside) return Outcome::kStillActive;
  if (visit.outcome() == Visit::Outcome::kEntered && !cache.flush(Age::kAny, budget)) return Outcome::kUnfinished;
  if (visit.outcome() == Visit::Outcome::kUnfenced) cache.must_flush = true;
  cache.is_active = false;
  return Outcome::kDropped;
}

// The age of the slabs that a heap has to sweep in this round, if of any.
std::optional<Age> age_to_sweep(const Heap& heap) {
  constexpr size_t kWorthASweep = 128 * kKiB;
  if (is_for(kTrim) ||
      ((is_for(kSweep) || (is_for(kPressure) && allowance.is_strict)) && heap.loose_bytes() >= kWorthASweep)) {
    return Age::kAny;
  }
  return is_for(kTick) ? std::optional(Age::kStale) : std::nullopt;
}

// An idle heap keeps nothing, but in `per-thread`, where only time takes it away.
void shrink_caches(Heap& heap) {
  const bool is_idle = !heap.take_was_used() && (is_for(kTick) || heap.kind != HeapKind::kOwn);
  if (is_idle || is_for(kTrim) || has_lent_too_much()) {
    heap.shrink_caches(Age::kAny);
  } else if (is_for(kTick)) {
    heap.shrink_caches(Age::kStale);
  }
}

// With its lock. That is held for a short slice at a time, since allocating threads wait for it.
Outcome tend_locked(Heap& heap, Budget& budget) {
  constexpr size_t kPiece = Budget::kSlice / 8;
  Budget piece(kPiece);
  if (!std::exchange(has_begun_current, true)) shrink_caches(heap);
  const std::optional<Age> age = age_to_sweep(heap);
  bool is_done = (!is_for(kTick | kTrim) || heap.close_own_bins(piece)) && (!age || heap.sweep(*age, piece));
  if (is_for(kTrim)) heap.shrink_caches(Age::kAny);  // the slabs that those have emptied may have borrowed anew
  is_done = is_done && heap.release_caches(piece);
  budget.spend(kPiece - piece.left());
  if (!is_done) return Outcome::kUnfinished;
  check(!kDebug || heap.is_consistent(), "a heap's counts disagree with its slabs", address_of(&heap));
  if (!is_for(kTick | kTrim) || !heap.is_bare()) return Outcome::kStillActive;
  heap.is_active = false;
  return Outcome::kDropped;
}

// Only a trim waits for a heap. Its lock's holder may have been interrupted by a handler that calls exit, and the exit
// handlers may wait for the helper thread to end.
Outcome tend(Heap& heap, Budget& budget) {
  if (is_for(kTrim)) {
    heap.lock.lock();
  } else if (!heap.lock.try_lock()) {
    return Outcome::kStillActive;
  }
  const Outcome outcome = tend_locked(heap, budget);
  heap.lock.unlock();
  return outcome;
}

// `outcome` is that of `item`, whose successor was read before: once it is dropped, any thread may add it anew.
template <typename Item>
void move_on(Item*& item, Item* following, Outcome outcome, ActiveStack<Item>& active) {
  if (outcome == Outcome::kUnfinished) return;
  if (outcome == Outcome::kStillActive) active.put_back(*item);
  if (outcome == Outcome::kDropped) has_dropped = true;
  item = following;
  has_begun_current = false;
}

// One thread loses no count, so only a trim makes it pay for an audit.
void begin_round() {
  reasons = requested.exchange(0, kRelaxed);
  current_cache = active_caches.take_all();
  has_taken_heaps = false;
  const bool may_have_raced = !os::is_only_thread() && !active_heaps.empty();
  if (is_for(kTrim | kAudit)) {
    audit::start_anew();
  } else if (may_have_raced && is_for(kTick | kGrowth) && !audit::is_pending()) {
    audit::request();
  }
  audit_slices = is_for(kTrim | kAudit) ? SIZE_MAX : is_for(kTick) ? kAuditSlicesInATick : is_for(kGrowth) ? 1 : 0;
}

// So that one fence serves them all.
void close_gates(const ThreadCache* own) {
  for (ThreadCache* cache = current_cache; cache != nullptr; cache = cache->next_active) {
    if (cache != own) Visit::close(*cache);
  }
}

void step(const ThreadCache* own, Budget& budget) {
  budget.spend(price::kSpan);
  if (current_cache != nullptr) {
    ThreadCache* following = current_cache->next_active;
    const Outcome outcome = current_cache == own ? Outcome::kStillActive : tend(*current_cache, budget);
    move_on(current_cache, following, outcome, active_caches);
  } else if (audit_slices != 0) {
    audit_slices = audit::advance(budget) ? 0 : audit_slices - 1;
  } else if (!std::exchange(has_taken_heaps, true)) {
    current_heap = active_heaps.take_all();
  } else if (current_heap != nullptr) {
    Heap* following = current_heap->next_active;
    move_on(current_heap, following, tend(*current_heap, budget), active_heaps);
  } else {
    if (std::exchange(has_dropped, false) && !os::is_only_thread()) audit::request();
    reasons = 0;
  }
}

}  // namespace

void request(Reason reason) {
  if ((requested.load(kRelaxed) & reason) == 0) requested.fetch_or(reason, kRelaxed);
}

bool is_pending() { return (requested.load(kRelaxed) | reasons) != 0; }

bool is_urgent() { return ((requested.load(kRelaxed) | reasons) & (kGrowth | kPressure | kSweep)) != 0; }

bool advance(const ThreadCache* own, Budget& budget) {
  while (is_pending() && !budget.is_spent()) reasons == 0 ? begin_round() : step(own, budget);
  return !is_pending();
}

// Each step has a slice of its own, so that an owner who wakes does not wait for longer.
void finish(const ThreadCache* own) {
  for (const bool is_last : {false, true}) {
    if (is_last) begin_round(), close_gates(own);
    while (reasons != 0) {
      Budget budget;
      step(own, budget);
    }
  }
}

void forget() {
  reasons = 0;
  current_cache = nullptr;
  current_heap = nullptr;
  has_begun_current = false;
  audit::start_anew();
  active_caches.mend([](auto visit) { ThreadCaches::for_each(visit); });
  ThreadCaches::for_each([](ThreadCache& cache) {
    cache.forget_visitor();
    if (cache.must_flush) active_caches.add(cache);
  });
  active_heaps.mend([](auto visit) { Heaps::for_each(visit); });
}

}  // namespace arena::returning::rounds

#include "returning/rounds.hpp"

#include "heaps/active.hpp"
#include "heaps/shared_heap.hpp"
#include "returning/allowance.hpp"

namespace arena::returning {
namespace {

constinit Atomic<uint32_t> requested{0};  // relaxed: the round reads all that it needs anew

// The round in progress, under the visits' lock.
constinit Relaxed<Heap*> current;  // the others follow by `next_active`
constinit Relaxed<uint32_t> reasons;

enum class Sighting : uint8_t { kNone, kAwake, kAsleep };
constinit Sighting sighting = Sighting::kNone;  // of the current heap's thread

enum class Outcome : uint8_t { kUnfinished, kStillActive, kDropped };

bool is_for(uint32_t reason) { return (reasons & reason) != 0; }

// The age of what a heap has to let go of in this round, if of any.
std::optional<Age> age_due(const Heap& heap, size_t borrowed) {
  if (is_for(kTrim) || (is_for(kPressure) && holds_too_much(heap, borrowed))) return Age::kAny;
  return is_for(kTick) ? std::optional(Age::kStale) : std::nullopt;
}

bool collect(ThreadHeap& heap, Reach reach, Budget& budget) {
  return heap.collect(budget, reach == Reach::kAll ? Heap::Bins::kHeld : Heap::Bins::kInUse);
}

Outcome drop(Heap& heap) {
  heap.report(0);
  active::drop(heap);
  return Outcome::kDropped;
}

// Its lock is held for a short slice at a time, since allocating threads wait for it.
Outcome tend(SharedHeap& heap, Budget& budget) {
  if (reasons == kGrowth && heap.inbox.empty()) return Outcome::kStillActive;  // its slabs serve everyone already
  Budget piece(Budget::kSlice / 8);
  const os::Guard guard(heap.lock);
  bool is_done = heap.collect(piece);
  if (const std::optional<Age> age = age_due(heap, heap.borrowed_bytes()))
    is_done = release(heap, *age, piece, HeldLock(heap.lock));
  budget.spend(Budget::kSlice / 8 - piece.left());
  if (!is_done) return Outcome::kUnfinished;
  return heap.is_bare() ? drop(heap) : Outcome::kStillActive;
}

// Its slabs with room go to the global heap, where they serve others and are swept when they are stale.
Outcome clear_out(ThreadHeap& heap, Reach reach, Budget& budget) {
  const bool had_loose = heap.loose_bytes() != 0 || !heap.inbox.empty();
  if (!collect(heap, reach, budget) || (reach == Reach::kAll && !heap.flush_all(budget)) ||
      !heap.release_caches(Age::kAny, budget)) {
    return Outcome::kUnfinished;
  }
  if (had_loose && is_for(kPressure)) rounds::request(kPressure);
  return heap.pass_slabs_on(ThreadHeap::Leaving::kToSleep, budget) ? drop(heap) : Outcome::kUnfinished;
}

// A thread that is awake ages its own heap when it finds the gate closed, and is helped only where it cannot keep up.
bool needs_visit(const ThreadHeap& heap) {
  return sighting == Sighting::kAsleep || is_for(kTrim) ||
         (is_for(kPressure) && (!heap.inbox.empty() || allowance.counts_loose)) || (is_for(kTick) && heap.is_behind);
}

Outcome tend(ThreadHeap& heap, Budget& budget) {
  if (sighting == Sighting::kNone) {
    sighting = heap.has_woken || heap.is_open() ? Sighting::kAwake : Sighting::kAsleep;
    heap.has_woken = false;
    Visit::close(heap);
  }
  if (!needs_visit(heap)) return Outcome::kStillActive;
  if (is_for(kTrim)) heap.must_trim = true;
  if (heap.has_woken) return Outcome::kStillActive;

  const Visit visit(heap);
  budget.spend(price::kSystemCall);
  if (visit.reach() == Reach::kNever)
    return Outcome::kDropped;  // it stays marked as active, and so is never added again
  if (!visit) return Outcome::kStillActive;
  if (sighting == Sighting::kAsleep && heap.slabs == Slabs::kPassedOn) return clear_out(heap, visit.reach(), budget);

  if (!collect(heap, visit.reach(), budget)) return Outcome::kUnfinished;
  const std::optional<Age> age = age_due(heap, heap.all_borrowed_bytes());
  if (age && !release(heap, visit.reach(), *age, budget)) return Outcome::kUnfinished;
  if (is_for(kTrim) && visit.reach() == Reach::kAll) heap.must_trim = false;
  return heap.holds_nothing() && visit.reach() == Reach::kAll ? drop(heap) : Outcome::kStillActive;
}

void begin_round() {
  reasons = requested.exchange(0, kRelaxed);
  current = active::take_all();
}

// So that one fence serves them all. A gate that was open still counts as a sign of life.
void close_gates(const ThreadHeap* own) {
  for (Heap* each = current; each != nullptr; each = each->next_active) {
    if (each->kind != HeapKind::kThread || each == own) continue;
    auto& heap = static_cast<ThreadHeap&>(*each);
    if (heap.is_open()) heap.has_woken = true;
    Visit::close(heap);
  }
}

void step(const ThreadHeap* own, Budget& budget) {
  Heap& heap = *current;
  Heap* following = heap.next_active;  // once it is dropped, any thread may add it anew
  Outcome outcome = Outcome::kStillActive;
  if (heap.kind == HeapKind::kShared) {
    outcome = tend(static_cast<SharedHeap&>(heap), budget);
  } else if (&heap != own) {
    outcome = tend(static_cast<ThreadHeap&>(heap), budget);
  }
  budget.spend(price::kSpan);
  if (outcome == Outcome::kUnfinished) return;
  if (outcome == Outcome::kStillActive) active::put_back(heap);
  current = following;
  sighting = Sighting::kNone;
}

}  // namespace

bool release(Heap& heap, Age age, Budget& budget, HeldLock held) {
  return heap.collect(budget) && heap.flush(budget) && heap.sweep(age, budget, held) &&
         heap.release_empties(age, budget);
}

bool release(ThreadHeap& heap, Reach reach, Age age, Budget& budget) {
  check(!kDebug || heap.is_consistent(), "a heap's counts disagree with its slabs", address_of(&heap));
  const bool is_done = collect(heap, reach, budget) && (reach != Reach::kAll || heap.flush_all(budget)) &&
                       heap.release_caches(age, budget) && heap.sweep(age, budget);
  heap.is_behind = !is_done;
  return is_done;
}

bool holds_too_much(const Heap& heap, size_t borrowed) {
  constexpr size_t kWorthASweep = 128 * kKiB;
  return (allowance.counts_loose && heap.loose_bytes() >= kWorthASweep) ||
         (borrowed != 0 && account.borrowed > terms.lendable);
}

namespace rounds {

void request(Reason reason) {
  if ((requested.load(kRelaxed) & reason) == 0) requested.fetch_or(reason, kRelaxed);
}

bool is_pending() { return current != nullptr || requested.load(kRelaxed) != 0; }

bool is_urgent() {
  return ((requested.load(kRelaxed) | (current != nullptr ? reasons + 0 : 0)) & (kGrowth | kPressure)) != 0;
}

bool advance(const ThreadHeap* own, Budget& budget) {
  while (is_pending() && !budget.is_spent()) current == nullptr ? begin_round() : step(own, budget);
  return !is_pending();
}

// Each step has a slice of its own, so that an owner who wakes does not wait for longer.
void finish(const ThreadHeap* own) {
  for (const bool is_last : {false, true}) {
    if (is_last) begin_round(), close_gates(own);
    while (current != nullptr) {
      Budget budget;
      step(own, budget);
    }
  }
}

// The round had taken heaps off the stack, and nobody knows which any more.
void forget() {
  current = nullptr;
  sighting = Sighting::kNone;
  active::take_all();
  const auto activate = [](Heap& heap) {
    heap.is_active.store(true, kRelaxed);
    active::put_back(heap);
  };
  ThreadHeaps::for_each(activate);
  shared_heaps::for_each(activate);
}

}  // namespace rounds
}  // namespace arena::returning

// Other threads enter thread 0's heap through its gate, or sweep a shared heap, while it makes calls. A name ends with
// the number of threads.
#include "calls.hpp"
#include "front/thread.hpp"
#include "returning/policy.hpp"
#include "returning/rounds.hpp"
#include "scenario.hpp"
#include "stats/census.hpp"

namespace interleavings {
namespace of_visits {

using arena::DesignName;
using checker::end_thread;
using enum Role;

// Thread 0 has allocated the blocks in slots 0 to 2, and its bin has more.
template <Role kSecond = kLate, DesignName kDesign = DesignName::kTiered>
void with_owner() {
  start({kGrown, kSecond, kLate}, kDesign);
  checker::as_thread(0, [] {
    for (size_t slot = 0; slot < 4; ++slot) allocate(slot, kSmall);
    free(3);
  });
}

void with_fence_refused() {
  with_owner();
  checker::refuse_membarrier();
}

// Its gate is closed and was not fenced yet, so the next tick goes in.
template <Role kSecond = kLate>
void with_sleeper() {
  with_owner<kSecond>();
  tick();
}

// Both heaps have left the stack of active ones, and the global heap is on it.
void with_dropped_heaps() {
  with_sleeper<kGrown>();
  tick();
  checker::as_thread(1, [] { checker::require(!arena::this_thread.seat.heap->is_active, "a sleeper stays active"); });
}

// Slots 4 to 6 wait in its inbox, and slot 7 may follow.
void with_backlog() {
  with_owner();
  checker::as_thread(0, [] {
    for (size_t slot = 4; slot < 8; ++slot) allocate(slot, kWhole);
  });
  checker::as_thread(1, [] {
    for (size_t slot = 4; slot < 7; ++slot) free(slot);
  });
}

// Visitors shake hands and make no fence. A block of the class that its bin serves waits in its inbox.
void with_handshake() {
  arena::settings.helper_thread = arena::HelperThread::kOff;
  checker::refuse_membarrier();
  with_owner();
  checker::as_thread(1, [] { free(2); });
}

// Thread 0 has ended, and the global heap has its slab with slots 0 and 1, and with free pages that are resident.
template <Role kSecond>
void with_loose_pages() {
  start({kGrown, kSecond, kLate});
  checker::as_thread(0, [] {
    for (size_t slot = 0; slot < 4; ++slot) allocate(slot, kMedium);
    free(2);
    free(3);
    end_thread();
  });
}

void allocates() { allocate(8, kSmall); }
void frees() { free(0); }
void refills() { allocate(9, kMedium); }

void allocates_and_frees() {
  allocates();
  frees();
}

void frees_and_refills() {
  frees();
  refills();
}

void empties_the_slab() {
  free(0);
  free(1);
}

void counts() { arena::stats::take_census(arena::stats::Depth::kBlocks); }

// The first closes the gate, and the second goes in if it is still closed.
void ticks_twice() {
  tick();
  tick();
}

// As a sender does when the heaps hold more than their share. Such a round does not wait for the owner to sleep.
template <size_t kSlot>
void presses() {
  free(kSlot);
  arena::returning::rounds::request(arena::returning::kPressure);
  arena::returning::work();
}

constexpr Scenario kScenarios[] = {
    {"trim_malloc_2", {with_owner, {allocates, trim}, finish}},
    {"trim_free_2", {with_owner, {frees, trim}, finish}},
    {"trim_both_2", {with_owner, {allocates_and_frees, trim}, finish}},
    {"trim_exit_2", {with_owner, {end_thread, trim}, finish}},
    {"trim_unfenced_2", {with_fence_refused, {allocates_and_frees, trim}, finish}},
    {"trim_arenas_2", {with_owner<kLate, DesignName::kArenas>, {allocates_and_frees, trim}, finish}},
    {"trim_3", {with_owner, {allocates, [] { free(1); }, trim}, finish}},
    {"trim_exit_3", {with_owner, {end_thread, [] { free(1); }, trim}, finish}},
    {"tick_2", {with_owner, {allocates_and_frees, ticks_twice}, finish}},
    {"tick_exit_3", {with_sleeper, {end_thread, [] { free(1); }, tick}, finish}},
    {"tick_reuse_3", {with_sleeper<kNew>, {end_thread, allocates, tick}, finish}},
    {"backlog_2", {with_backlog, {frees_and_refills, presses<7>}, finish}},
    {"backlog_tick_3", {with_backlog, {frees, presses<7>, tick}, finish}},
    {"pressure_3", {with_owner, {refills, presses<1>, presses<2>}, finish}},
    {"census_2", {with_owner, {allocates_and_frees, counts}, finish}},
    {"census_3", {with_owner<kGrown>, {allocates, [] { free(1); }, counts}, finish}},

    // Without membarrier: the fast path runs beside the visitor, and the slow path does not.
    {"handshake_fast_2", {with_handshake, {allocates_and_frees, trim}, finish}},
    {"handshake_run_2", {with_handshake, {[] { allocates(), allocate(9, kSmall); }, trim}, finish}},
    {"handshake_slow_2", {with_handshake, {refills, trim}, finish}},
    {"handshake_tick_2", {with_handshake, {frees_and_refills, ticks_twice}, finish}},

    // A sleeper's heap leaves the stack of active ones while a parcel comes, and while another heap joins it.
    {"active_parcel_2", {with_sleeper, {nullptr, [] { free(1); }, tick}, finish}},
    {"active_wake_2", {with_dropped_heaps, {nullptr, refills, tick}, finish}},

    // The global heap's lock is let go while pages of its slab are returned.
    {"sweep_free_2", {with_loose_pages<kLate>, {nullptr, empties_the_slab, trim}, finish}},
    {"sweep_adoption_2", {with_loose_pages<kGrown>, {nullptr, frees_and_refills, trim}, finish}},
    {"sweep_malloc_3", {with_loose_pages<kGrown>, {refills, [] { allocate(10, kMedium); }, trim}, finish}},
};

}  // namespace of_visits

constinit const std::span<const Scenario> kVisitScenarios = of_visits::kScenarios;

}  // namespace interleavings

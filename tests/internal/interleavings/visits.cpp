// Other threads enter thread 0's heap through its gate, while it makes calls. A name ends with the number of threads.
#include "designs/visits.hpp"

#include "calls.hpp"
#include "designs/thread.hpp"
#include "designs/upkeep.hpp"
#include "scenario.hpp"
#include "stats/census.hpp"

namespace interleavings {
namespace {

using arena::DesignName;
using checker::end_thread;
using enum Role;

arena::ThreadHeap* owners_heap = nullptr;

// Thread 0 has allocated the blocks in slots 0 to 2, and its bin has more.
template <Role kSecond = kLate, DesignName kDesign = DesignName::kTiered>
void with_owner() {
  start({kGrown, kSecond, kLate}, kDesign);
  checker::as_thread(0, [] {
    for (size_t slot = 0; slot < 4; ++slot) allocate(slot, kSmall);
    free(3);
    owners_heap = arena::this_thread.heap;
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
  arena::upkeep::tick();
}

// Its gate is closed, and so much waits in its inbox that whoever sends slot 7 goes in.
void with_sleeper_behind() {
  with_owner();
  checker::as_thread(0, [] {
    for (size_t slot = 4; slot < 8; ++slot) allocate(slot, kWhole);
  });
  arena::upkeep::tick();
  checker::as_thread(1, [] {
    for (size_t slot = 4; slot < 7; ++slot) free(slot);
  });
}

void allocates() { allocate(8, kSmall); }
void frees() { free(0); }

void allocates_and_frees() {
  allocates();
  frees();
}

// A sender's visit leaves the bins alone, so only a slow path can collide with it.
void refills() { allocate(9, kMedium); }

void frees_and_refills() {
  frees();
  refills();
}

// Trimming drops the spans' lock while it returns the pages that this would take again.
void cycles_a_large_block() {
  allocate(8, kLarge);
  free(8);
  allocate(8, kLarge);
}

void trims() { arena::upkeep::trim(); }
void counts() { arena::stats::take_census(arena::stats::Depth::kBlocks); }
void ticks() { arena::upkeep::tick(); }

// The first closes the gate, and the second goes in if it is still closed.
void ticks_twice() {
  ticks();
  ticks();
}

// As a sender does when the backlog is so long that it does not wait for the owner to sleep.
template <size_t kSlot>
void interrupts() {
  free(kSlot);
  arena::visits::clear_backlog(*owners_heap);
}

constexpr Scenario kScenarios[] = {
    {"trim_malloc_2", {with_owner, {allocates, trims}, finish}},
    {"trim_free_2", {with_owner, {frees, trims}, finish}},
    {"trim_both_2", {with_owner, {allocates_and_frees, trims}, finish}},
    {"trim_exit_2", {with_owner, {end_thread, trims}, finish}},
    {"trim_unfenced_2", {with_fence_refused, {allocates_and_frees, trims}, finish}},
    {"trim_arenas_2", {with_owner<kLate, DesignName::kArenas>, {allocates_and_frees, trims}, finish}},
    {"trim_large_2", {with_owner, {cycles_a_large_block, trims}, finish}},
    {"trim_3", {with_owner, {allocates, [] { free(1); }, trims}, finish}},
    {"trim_exit_3", {with_owner, {end_thread, [] { free(1); }, trims}, finish}},
    {"tick_2", {with_owner, {allocates_and_frees, ticks_twice}, finish}},
    {"tick_exit_3", {with_sleeper, {end_thread, [] { free(1); }, ticks}, finish}},
    {"tick_reuse_3", {with_sleeper<kNew>, {end_thread, allocates, ticks}, finish}},
    {"backlog_2", {with_sleeper_behind, {frees_and_refills, [] { free(7); }}, finish}},
    {"backlog_tick_3", {with_sleeper_behind, {frees, [] { free(7); }, ticks}, finish}},
    {"census_2", {with_owner, {allocates_and_frees, counts}, finish}},
    {"census_3", {with_owner<kGrown>, {allocates, [] { free(1); }, counts}, finish}},
    {"interrupt_2", {with_owner, {frees_and_refills, interrupts<1>}, finish}},
    {"interrupt_3", {with_owner, {refills, interrupts<1>, interrupts<2>}, finish}},
};

}  // namespace

constinit const std::span<const Scenario> kVisitScenarios = kScenarios;

}  // namespace interleavings

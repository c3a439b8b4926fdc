// Other threads enter thread 0's cache through its gate while it makes calls. A name ends with the number of threads.
#include "calls.hpp"
#include "scenario.hpp"
#include "stats/census.hpp"

namespace interleavings {
namespace of_visits {

using arena::DesignName;
using checker::end_thread;
using enum Role;

// Thread 0 has allocated the blocks in slots 0 and 1, and its bin has more.
template <Role kSecond = kLate, DesignName kDesign = DesignName::kTiered>
void with_owner() {
  start({kGrown, kSecond, kLate}, kDesign);
  checker::as_thread(0, allocates<kSmall, 0, 1>);
}

void with_fence_refused() {
  checker::refuse_membarrier();
  with_owner();
}

// Its gate is closed and was not fenced yet, so the next tick goes in.
template <checker::Function kSetUp>
void asleep() {
  kSetUp();
  tick();
}

// Thread 0's cache has left the stack of active ones, and the next tick takes thread 1's off it.
void with_dropped_cache() {
  with_owner<kGrown>();
  tick();
  checker::as_thread(1, allocates<kSmall, 2>);
  tick();
}

// Thread 0 has a block on its stack, and one of that class in slot 0.
void with_stack() {
  start({kGrown, kLate, kLate});
  checker::as_thread(0, in_turn<allocates<kMedium, 0>, stack_a_block>);
}

void with_delayed_free() {
  start({kGrown, kGrown, kLate});
  delay_a_free();
}

void takes_from_run() { allocates<kSmall, 8>(); }
void takes_new_slab() { allocates<kMedium, 9>(); }

void takes_and_frees() {
  takes_from_run();
  frees<0>();
}

void pops_and_pushes() {
  allocates<kMedium, 8>();
  frees<0>();
}

// The first closes the gate, and the second goes in if it is still closed.
void ticks_twice() {
  tick();
  tick();
}

void counts() { arena::stats::take_census(arena::stats::Depth::kBlocks); }

constexpr Scenario kScenarios[] = {
    // The bins.
    {"trim_run_2", {with_owner, {takes_and_frees, trim}, finish}},
    {"trim_slab_2", {with_owner, {takes_new_slab, trim}, finish}},
    {"trim_exit_2", {with_owner, {end_thread, trim}, finish}},
    {"trim_arenas_2", {with_owner<kLate, DesignName::kArenas>, {takes_and_frees, trim}, finish}},
    {"trim_3", {with_owner, {takes_from_run, frees<1>, trim}, finish}},
    {"tick_2", {with_owner, {takes_and_frees, ticks_twice}, finish}},
    {"tick_exit_3", {asleep<with_owner>, {end_thread, frees<1>, tick}, finish}},
    {"tick_reuse_3", {asleep<with_owner<kNew>>, {end_thread, takes_from_run, tick}, finish}},

    // Without membarrier a visitor stays out.
    {"unfenced_trim_2", {with_fence_refused, {takes_and_frees, trim}, finish}},
    {"unfenced_tick_2", {asleep<with_fence_refused>, {takes_and_frees, tick}, finish}},

    // The stack and the delayed frees, which ticks alone must get from a sleeper.
    {"stack_2", {with_stack, {pops_and_pushes, trim}, finish_idle}},
    {"stack_asleep_2", {asleep<with_stack>, {frees<0>, tick}, finish_idle}},
    {"delayed_2", {with_delayed_free, {frees<0, 1>, nullptr, trim}, finish_idle}},
    {"delayed_asleep_3", {asleep<with_delayed_free>, {frees<0>, takes_from_run, tick}, finish}},

    // One cache joins the stack of active ones while a round takes that.
    {"active_2", {with_dropped_cache, {in_turn<takes_from_run, cycles<9, kMedium>>, nullptr, tick}, finish_idle}},

    // A census enters no cache, and reads the delayed frees from outside.
    {"census_2", {with_owner, {in_turn<takes_and_frees, takes_new_slab>, counts}, finish}},
    {"census_delayed_2", {with_delayed_free, {frees<0, 1>, nullptr, counts}, finish}},
};

}  // namespace of_visits

constinit const std::span<const Scenario> kVisitScenarios = of_visits::kScenarios;

}  // namespace interleavings

// The real helper thread starts, ticks, parks and ends beside the program's threads. A name ends with the number of
// threads, the helper included.
#include "returning/helper.hpp"

#include <pthread.h>

#include "calls.hpp"
#include "front/fork.hpp"
#include "front/lifecycle.hpp"
#include "front/slow_call.hpp"
#include "returning/allowance.hpp"
#include "returning/policy.hpp"
#include "returning/rounds.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_helper {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::end_thread;
using checker::Function;
using checker::require;
using enum Role;

// The helper's first tick may come at any time, and the later ones come once nothing else moves.
template <Role... kRoles>
void with_noted_threads() {
  start({kRoles...});
  checker::allow_timeouts(1);
  for (size_t thread = 0; thread < sizeof...(kRoles); ++thread) checker::as_thread(thread, lifecycle::note_this_thread);
}

// As the exported pthread_create, and then pthread_join.
template <Function kWork>
void starts_and_joins() {
  pthread_t thread{};
  const auto create = [](void* handle, lifecycle::Routine run, void* argument) {
    return pthread_create(static_cast<pthread_t*>(handle), nullptr, run, argument);
  };
  lifecycle::start_thread(
      create, &thread, [](void*) -> void* { return kWork(), nullptr; }, nullptr);
  helper::start_if_wanted();
  pthread_join(thread, nullptr);
  require(checker::unjoined_threads() == 0, "the helper outlives the last thread that was joined");
}

void nothing() {}

void works() { cycles<8, kMedium>(); }

void starts_helper_and_ends() {
  helper::start_if_wanted();
  end_thread();
}

void finish_alone() {
  require(checker::unjoined_threads() == 0 && !returning::has_helper(), "the helper outlives the program's threads");
  finish();
}

// ---- Parking ----

// Two threads have slept for long, and slot 0 is all that is left. So the helper parks after its first tick.
void with_nothing_to_return() {
  with_noted_threads<kGrown, kNew>();
  checker::as_thread(0, [] { allocate(0, kLarge); });
  tick_until_idle();
}

Heap* heap_of_slab = nullptr;

// The same, but for a full slab with slot 1.
void with_a_full_slab() {
  with_nothing_to_return();
  checker::as_thread(0, [] {
    allocate(1, kSmall);
    fill_slab_of(1);
  });
  heap_of_slab = slab_of(1).heap;
  tick_until_idle();
}

// And the helper counts as parked. No thread stands for it, which leaves all departures to the others.
void with_parked_helper() {
  with_a_full_slab();
  returning::helper_state.store(returning::kParked, kRelaxed);
}

// Nothing is left to return but in a heap that is in use.
void with_an_active_heap() {
  with_nothing_to_return();
  checker::as_thread(0, works);
}

template <Function kWork>
void starts_helper_and() {
  helper::start_if_wanted();
  kWork();
}

// Its slow call ends with a round, and so has the stack of active heaps to itself for a while.
void grows() {
  const SlowCall call;
  returning::rounds::request(returning::kGrowth);
}

// As a thread does that leaves nothing to return, and so does not wake the helper.
void holds_the_lock() { const os::Guard guard(heap_of_slab->lock); }

// The run is over when the helper sleeps with no limit.
void finish_parked() {
  require(returning::helper_state.load(kRelaxed) == returning::kParked, "the helper is not parked");
  require(!returning::holds_anything(), "the helper is parked while memory waits to be returned");
}

void finish_woken() {
  require(returning::helper_state.load(kRelaxed) != returning::kParked, "a free leaves work to a parked helper");
}

// ---- Fork ----

// The child has no helper to wake or to join, and may have been made while the helper's lock was held.
void forks_and_ends() {
  forks::before();
  if (checker::fork() == checker::Side::kParent) return forks::after_in_parent(), end_thread();
  forks::after_in_child();
  require(!returning::has_helper(), "the child counts on its parent's helper");
  works();
  end_thread();
}

constexpr Scenario kScenarios[] = {
    {"helper_start_3", {with_noted_threads<kGrown>, {starts_and_joins<nothing>}, finish_alone}},
    {"helper_work_3", {with_noted_threads<kGrown>, {starts_and_joins<works>}, finish_alone}},
    {"helper_end_3",
     {with_noted_threads<kGrown, kGrown>, {starts_helper_and_ends, starts_helper_and_ends}, finish_alone}},
    {"helper_parked_end_3", {with_nothing_to_return, {helper::start_if_wanted, end_thread}, finish_alone}},
    {"helper_parks_2", {with_nothing_to_return, {starts_helper_and<frees<0>>}, finish_parked}},
    {"helper_parks_heap_2", {with_nothing_to_return, {starts_helper_and<works>}, finish_parked}},
    {"helper_parks_slab_2", {with_a_full_slab, {starts_helper_and<frees<1>>}, finish_parked}},
    {"helper_parked_lock_2", {with_parked_helper, {frees<1>, holds_the_lock}, finish_woken}},
    {"helper_parks_round_3", {with_an_active_heap, {helper::start_if_wanted, grows}, finish_parked}},
    {"helper_fork_3", {with_noted_threads<kGrown, kGrown>, {forks_and_ends, starts_helper_and_ends}, nothing}},
};

}  // namespace of_helper

constinit const std::span<const Scenario> kHelperScenarios = of_helper::kScenarios;

}  // namespace interleavings

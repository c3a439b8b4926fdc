// Blocks and slabs that pass between threads. A name ends with the number of threads.
#include "calls.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_hand_over {

using arena::DesignName;
using checker::end_thread;
using enum Role;

// Thread 0 has a heap, and has allocated the blocks in slots 0 to 3.
template <size_t kSize, Role kSecond, Role kThird = kNew, DesignName kDesign = DesignName::kTiered>
void with_owner() {
  start({kGrown, kSecond, kThird}, kDesign);
  checker::as_thread(0, [] {
    for (size_t slot = 0; slot < 4; ++slot) allocate(slot, kSize);
  });
}

// And has ended since, so their slab is the global heap's.
template <Role kSecond, Role kThird>
void with_orphans() {
  with_owner<kMedium, kSecond, kThird>();
  checker::as_thread(0, [] {
    free(3);
    end_thread();
  });
}

// And thread 1 has a slab of their class too.
template <Role kThird>
void with_neighbour() {
  with_owner<kMedium, kGrown, kThird>();
  checker::as_thread(1, [] { allocate(5, kMedium); });
}

template <size_t... kSlots>
void frees() {
  (free(kSlots), ...);
}

template <size_t... kSlots>
void frees_and_sends() {
  frees<kSlots...>();
  send_outbox();
}

template <size_t... kSlots>
void frees_and_ends() {
  frees<kSlots...>();
  end_thread();
}

template <size_t kSize, size_t... kSlots>
void allocates() {
  (allocate(kSlots, kSize), ...);
}

// A new thread, which takes a spare heap if there is one.
void comes_and_goes() {
  allocate(4, kMedium);
  end_thread();
}

void comes_frees_and_goes() {
  free(0);
  comes_and_goes();
}

void gathers_allocates_and_ends() {
  frees<0, 1>();
  allocate(6, kMedium);
  end_thread();
}

constexpr Scenario kScenarios[] = {
    // The owner runs dry and empties its inbox, while others fill it.
    {"frees_2", {with_owner<kWhole, kGrown>, {allocates<kWhole, 4, 5, 6>, frees_and_sends<0, 1, 2, 3>}, finish}},
    {"frees_3",
     {with_owner<kWhole, kGrown, kLate>, {allocates<kWhole, 4, 5>, frees_and_sends<0, 1>, frees<2>}, finish}},

    // The owner ends while its blocks are on their way.
    {"exit_2", {with_owner<kMedium, kGrown>, {frees_and_ends<0>, frees_and_ends<1, 2>}, finish}},
    {"exit_3", {with_owner<kMedium, kGrown, kLate>, {frees_and_ends<0>, frees_and_sends<1>, frees<2, 3>}, finish}},

    // Threads compete for an orphaned slab: by freeing into it, by running dry, and under the global lock.
    {"adoption_2", {with_orphans<kGrown, kGrown>, {nullptr, frees_and_ends<0>, frees_and_ends<1, 2>}, finish}},
    {"adoption_3", {with_orphans<kGrown, kGrown>, {frees<0>, frees_and_sends<1>, allocates<kMedium, 4>}, finish}},
    {"adoption_exit_3", {with_orphans<kGrown, kGrown>, {frees<0>, frees_and_ends<1>, comes_and_goes}, finish}},

    // A heap passes to a new thread while blocks are on their way to the old one.
    {"reuse_2", {with_owner<kMedium, kNew>, {end_thread, comes_frees_and_goes}, finish}},
    {"reuse_3", {with_owner<kMedium, kGrown, kNew>, {end_thread, frees_and_sends<0>, comes_and_goes}, finish}},

    // A thread gathers another's blocks in its outbox, while their slab changes hands.
    {"outbox_2", {with_neighbour<kNew>, {frees_and_ends<2>, gathers_allocates_and_ends}, finish}},
    {"outbox_3", {with_neighbour<kGrown>, {end_thread, gathers_allocates_and_ends, frees<2>}, finish}},

    // The other designs.
    {"per_thread_3",
     {with_owner<kMedium, kGrown, kNew, DesignName::kPerThread>,
      {end_thread, frees_and_sends<0>, comes_and_goes},
      finish}},
    {"arenas_3",
     {with_owner<kMedium, kGrown, kNew, DesignName::kArenas>, {frees_and_ends<0>, frees<1>, comes_and_goes}, finish}},
};

}  // namespace of_hand_over

constinit const std::span<const Scenario> kHandOverScenarios = of_hand_over::kScenarios;

}  // namespace interleavings

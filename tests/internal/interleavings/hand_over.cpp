// Blocks, slabs and caches that pass between threads. A name ends with the number of threads.
#include "calls.hpp"
#include "heaps/global_heap.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_hand_over {

using arena::DesignName;
using checker::end_thread;
using enum Role;

// Thread 0's current slab has the blocks in slots 0 to 3, and no free one.
template <Role kSecond, Role kThird = kNew, DesignName kDesign = DesignName::kTiered>
void with_owner() {
  start({kGrown, kSecond, kThird}, kDesign);
  checker::as_thread(0, [] {
    allocates<kSmall, 0, 1, 2, 3>();
    fill_slab_of(0);
  });
}

// Thread 0 has ended, and its shard offers the slab with slots 0 and 1 to the others.
template <Role kThird>
void with_offer() {
  start({kGrown, kGrown, kThird});
  checker::as_thread(0, in_turn<allocates<kSmall, 0, 1>, end_thread>);
  checker::require(arena::global_heap::shard_that_offers(arena::class_of(kSmall), 0) != nullptr, "no slab is offered");
}

// No thread has a cache, and slots 0 and 1 came through a heap's own bin.
template <DesignName kDesign>
void with_shared_bin() {
  start({kLate, kLate, kLate}, kDesign);
  checker::as_thread(0, allocates<kMedium, 0, 1>);
}

// Thread 0 goes on to its next slab, unless frees have come.
void refills() { allocates<kSmall, 8, 9>(); }

// A new thread, which takes a spare cache if there is one.
void comes_and_goes() {
  allocates<kSmall, 10>();
  end_thread();
}

constexpr Scenario kScenarios[] = {
    // The owner scans the flags that others are setting free.
    {"refill_2", {with_owner<kGrown>, {refills, frees<0, 1, 2, 3>}, finish}},
    {"refill_3", {with_owner<kGrown, kLate>, {refills, frees<0>, frees<1>}, finish}},

    // The owner ends while its blocks are freed, and its cache passes to a new thread.
    {"exit_2", {with_owner<kGrown>, {in_turn<frees<0>, end_thread>, in_turn<frees<1, 2>, end_thread>}, finish}},
    {"reuse_2", {with_owner<kNew>, {end_thread, in_turn<frees<0>, comes_and_goes>}, finish}},
    {"reuse_3", {with_owner<kGrown, kNew>, {end_thread, frees<0>, comes_and_goes}, finish}},

    // A shard takes another's slab, while that is emptied or a third shard wants it too.
    {"offer_free_2", {with_offer<kNew>, {frees<0, 1>, allocates<kSmall, 8>}, finish}},
    {"offer_twice_2", {with_offer<kGrown>, {nullptr, allocates<kSmall, 8>, allocates<kSmall, 9>}, finish}},
    {"offer_3", {with_offer<kGrown>, {frees<0, 1>, allocates<kSmall, 8>, allocates<kSmall, 9>}, finish}},

    // Threads share a heap's own bin, whose lock is let go for a new slab.
    {"shared_2",
     {with_shared_bin<DesignName::kTiered>,
      {allocates<kMedium, 8, 9>, in_turn<frees<0>, allocates<kMedium, 10>>},
      finish}},
    {"one_lock_2",
     {with_shared_bin<DesignName::kOneLock>,
      {allocates<kMedium, 8, 9>, in_turn<allocates<kMedium, 10>, frees<0>>},
      finish}},

    // The other designs with caches.
    {"per_thread_3",
     {with_owner<kGrown, kNew, DesignName::kPerThread>, {end_thread, frees<0>, comes_and_goes}, finish}},
    {"arenas_2",
     {with_owner<kNew, kNew, DesignName::kArenas>,
      {in_turn<frees<0>, end_thread>, in_turn<frees<1>, allocates<kMedium, 8>, end_thread>},
      finish}},
};

}  // namespace of_hand_over

constinit const std::span<const Scenario> kHandOverScenarios = of_hand_over::kScenarios;

}  // namespace interleavings

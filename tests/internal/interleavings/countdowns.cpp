// A free takes no lock, so the slab's heap may count, sweep or give up the slab between any two of its steps. A name
// ends with the number of threads.
#include "calls.hpp"
#include "front/thread.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_countdowns {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::end_thread;
using checker::require;
using enum Role;

// Thread 0's current slab is full with slot 0 alone.
void with_whole_slab() {
  start({kGrown, kLate, kLate});
  checker::as_thread(0, allocates<kWhole, 0>);
}

// And thread 0 sleeps, so that the next tick flushes its cache.
void with_sleepers_slab() {
  with_whole_slab();
  tick();
}

// A slab of thread 1's home has only slots 0 and 1 in use, and free pages that are resident.
void with_partial_slab() {
  start({kLate, kGrown, kLate});
  checker::as_thread(1, [] {
    allocates<kSmall, 0, 1>();
    fill_slab_of(0);
    free_unnamed();
    const ThreadCache::Stay stay(*this_thread.seat.cache);
    Budget budget = Budget::endless();
    this_thread.seat.cache->flush(Age::kAny, budget);
  });
  require(slab_of(0).place == Place::kPartial, "the set-up made no partial slab");
}

// And the next tick sweeps it.
void with_stale_slab() {
  with_partial_slab();
  while (!has_age(span_of(0).tick - 1, Age::kStale)) tick();
  require(slab_of(0).place == Place::kPartial, "the set-up has swept the slab");
}

// And it is swept, and the helper would be parked.
void with_swept_slab() {
  with_partial_slab();
  tick_until_idle();
  require(slab_of(0).place == Place::kSwept, "the set-up made no swept slab");
}

// A shorter large block would come from the first shard's spans, and a longer one from a new mapping.
constexpr size_t kFromOwnShard = 6 * kWhole;

// The slab of slot 0 is emptied, and its record serves for a span of this size.
template <size_t kSize>
void recycles() {
  frees<1>();
  trim();
  allocates<kSize, 8>();
}

constexpr Scenario kScenarios[] = {
    // A decrement is lost to another, or to a new setting.
    {"lost_decrement_2", {with_partial_slab, {frees<0>, frees<1>}, finish_idle}},
    {"lost_to_refill_2", {with_whole_slab, {allocates<kWhole, 8>, frees<0>}, finish_idle}},
    {"lost_to_exit_2", {with_whole_slab, {end_thread, frees<0>}, finish}},
    {"lost_to_flush_2", {with_sleepers_slab, {nullptr, frees<0>, tick}, finish_idle}},
    {"lost_to_sweep_2", {with_stale_slab, {frees<0, 1>, nullptr, tick}, finish_idle}},

    // A countdown ends while the heap's lock is held.
    {"missed_lock_2", {with_swept_slab, {frees<0>, frees<1>}, finish_idle}},

    // Thread 0 is still at the countdown when the slab's record has another use.
    {"late_large_2", {with_swept_slab, {frees<0>, recycles<kFromOwnShard>}, finish}},
    {"late_slab_2", {with_swept_slab, {frees<0>, recycles<kMedium>}, finish}},

    // The heap's lock is let go while pages of the slab are returned.
    {"sweep_free_2", {with_partial_slab, {frees<0, 1>, nullptr, trim}, finish}},
    {"sweep_malloc_2", {with_partial_slab, {nullptr, allocates<kSmall, 8, 9, 10>, trim}, finish}},
    {"sweep_3", {with_partial_slab, {frees<0, 1>, allocates<kSmall, 8>, trim}, finish}},
};

}  // namespace of_countdowns

constinit const std::span<const Scenario> kCountdownScenarios = of_countdowns::kScenarios;

}  // namespace interleavings

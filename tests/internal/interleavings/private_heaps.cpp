// Thread 0 resets a private heap and uses it again, while a round works in it. A name ends with the number of threads.
#include "calls.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_private_heaps {

using arena::PrivateHeap;
using enum Role;

PrivateHeap* heap = nullptr;

// The heap has a current slab, and a partial one with slot 0 and with free pages that are resident.
void with_private_heap() {
  start({kGrown, kLate});
  checker::as_thread(0, [] {
    heap = PrivateHeap::create(0, 0);
    size_t last = 0;
    for (allocate(0, kMedium, *heap); &slab_of(last) == &slab_of(0);) allocate(++last, kMedium, *heap);
    while (--last != 0) free(last);
  });
  checker::require(slab_of(0).place == arena::Place::kPartial, "the set-up made no partial slab");
}

// The second block comes from the process's heap, which may get the pages of the first's.
void resets_and_allocates() {
  reset(*heap);
  allocate(0, kMedium, *heap);
  allocate(1, kMedium);
}

// A reset would also drop a slab that the last one has missed, so each must be one with a new block.
void finish_with_heap() {
  checker::require(count_slabs() == 2, "a slab has outlasted the reset");
  free(1);
  reset(*heap);
  finish();
}

constexpr Scenario kScenarios[] = {
    {"reset_sweep_2", {with_private_heap, {resets_and_allocates, trim}, finish_with_heap}},
    {"reset_audit_2", {with_private_heap, {resets_and_allocates, audit}, finish_with_heap}},
};

}  // namespace of_private_heaps

constinit const std::span<const Scenario> kPrivateHeapScenarios = of_private_heaps::kScenarios;

}  // namespace interleavings

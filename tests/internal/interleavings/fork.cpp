// One thread forks while others make calls. Each fork is followed into the parent and into the child. A name ends with
// the number of threads.
#include "front/fork.hpp"

#include "caches/visits.hpp"
#include "calls.hpp"
#include "front/thread.hpp"
#include "heaps/heaps.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_fork {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::end_thread;
using checker::Function;
using checker::Program;
using checker::require;
using enum Role;

bool is_child = false;

void forks_as_parent() {
  forks::before();
  forks::after_in_parent();
}

// Thread 0 has slots 0 to 2. Thread 2 has ended, and its shard has a full slab with slot 5 and offers a partial one
// with slots 3 and 4.
template <Role kSecond, DesignName kDesign = DesignName::kTiered>
void with_blocks() {
  start({kGrown, kSecond, kGrown}, kDesign);
  checker::as_thread(0, in_turn<allocates<kSmall, 0>, allocates<kMedium, 1>, allocates<kLarge, 2>>);
  checker::as_thread(2, [] {
    allocate(5, kSmall);
    fill_slab_of(5);
    allocates<kSmall, 3, 4>();
    end_thread();
  });
}

// Thread 0, which does not fork here, has two current slabs, a block on its stack and a delayed free.
void with_busy_thread() {
  start({kGrown, kGrown});
  delay_a_free();
  checker::as_thread(0, in_turn<allocates<kSmall, 2>, allocates<kMedium, 3>, stack_a_block>);
}

// And ticks have found it asleep, but could not flush its cache.
void with_unfenced_sleeper() {
  checker::refuse_membarrier();
  with_busy_thread();
  tick_until_idle();
}

// And the forking thread has run our handler, and sleeps in another library's. So the others stop waiting for its fork.
template <Function kSetUp, size_t kForker = 0>
void stuck() {
  kSetUp();
  checker::stop_processor_clocks();
  checker::allow_timeouts(1);
  checker::as_thread(kForker, forks::before);
}

// And thread 2 has forked meanwhile.
void with_overtaken_fork() {
  stuck<with_blocks<kLate>>();
  checker::as_thread(2, forks_as_parent);
}

// It asks a copy, so that the real handler finds the lock as it was.
bool is_torn(const os::ForkAwareMutex& lock) {
  os::ForkAwareMutex copy = lock;
  return copy.reclaim();
}

void require_nothing_torn() {
  bool torn = is_torn(Visit::lock) || is_torn(registry_lock);
  Heaps::for_each([&](const Heap& heap) { torn = torn || is_torn(heap.lock); });
  spans::for_each_shard([&](const spans::Shard& shard) { torn = torn || is_torn(shard.lock); });
  require(!torn, "a fork that made progress found a thread inside a lock");
}

template <size_t kSlot>
void allocates_each_size() {
  size_t slot = kSlot;
  for (const size_t size : {kSmall, kMedium, kWhole, kLarge}) allocate(slot++, size);
}

// Enough to use up the free blocks of every slab that the set-ups make, so that one with two owners shows.
void allocates_many() {
  for (size_t count = 0; count < 48; ++count) allocate_unnamed(kSmall);
  for (size_t count = 0; count < 8; ++count) allocate_unnamed(kMedium);
  allocates_each_size<16>();
}

// All that the child has must work, for its thread and for a new one. Of the missing thread's slabs, ticks alone must
// give back all but the one that was on its way, or whose block was.
void go_on_as_child() {
  is_child = true;
  forks::after_in_child();
  require_all_consistent();
  allocates_many();
  free_all();
  end_thread();
  tick_until_idle();
  require(count_slabs() <= 1, "the child has lost slabs");

  new (&this_thread) Thread;
  allocates_each_size<16>();
  free_all();
  trim();
  require_all_consistent();
  Heaps::for_each([](const Heap& heap) { require(heap.is_bare(), "a child's trim misses a heap"); });
}

void nothing() {}

// `kInChild` stands for the handler of another library that comes before ours.
template <Function kInChild = nothing>
void goes_through_with_fork() {
  if (checker::fork() == checker::Side::kParent) return forks::after_in_parent();
  kInChild();
  go_on_as_child();
}

void forks_unhindered() {
  forks::before();
  goes_through_with_fork<require_nothing_torn>();
}

// The handler of another library allocates, after ours in the parent.
void runs_handler_and_forks() {
  allocate(9, kLarge);
  goes_through_with_fork();
}

void forks_with_handler() {
  forks::before();
  runs_handler_and_forks();
}

void cycles_large() { cycles<8, kLarge>(); }
void frees_large() { frees<2>(); }
void empties_a_slab() { frees<3, 4>(); }
void takes_new_slab() { allocates<kMedium, 8>(); }
void takes_offered_slab() { allocates<kSmall, 8>(); }

// Takes from the run and from the stack, delays a free, frees at once, and stacks a block.
void takes_each_fast_path() {
  allocates<kSmall, 8>();
  allocates<kMedium, 9>();
  frees<0, 2, 3>();
}

void finish_in_parent() {
  if (!is_child) finish();
}

constexpr Program beside(Function set_up, Function first, Function second, Function third = nullptr) {
  return {set_up, {first, second, third}, finish_in_parent};
}

constexpr Scenario kScenarios[] = {
    // While the forking thread makes progress, the others wait outside the locks, and may be at any other step.
    {"fork_lock_2", beside(with_blocks<kLate>, forks_unhindered, [] { const os::Guard guard(spans::shards[0].lock); })},
    {"fork_shard_2", beside(with_blocks<kGrown>, forks_unhindered, cycles_large)},
    {"fork_free_2", beside(with_blocks<kLate>, forks_unhindered, empties_a_slab)},
    {"fork_slab_2", beside(with_blocks<kGrown>, forks_unhindered, takes_new_slab)},
    {"fork_offer_2", beside(with_blocks<kGrown>, forks_unhindered, takes_offered_slab)},
    {"fork_trim_2", beside(with_blocks<kLate>, forks_unhindered, trim)},
    {"fork_fast_2", beside(with_busy_thread, takes_each_fast_path, forks_unhindered)},
    {"fork_exit_2", beside(with_busy_thread, end_thread, forks_unhindered)},
    {"fork_wake_2", beside(in_turn<with_busy_thread, tick>, frees<0>, forks_unhindered)},
    {"fork_unfenced_2", beside(with_unfenced_sleeper, frees<0>, forks_unhindered)},
    {"fork_handler_2", beside(with_blocks<kLate>, forks_with_handler, frees_large)},
    {"fork_twice_3", beside(with_blocks<kLate>, forks_with_handler, frees_large, forks_as_parent)},

    // Once it is stuck they go on, and the fork may come at any of their steps.
    {"stuck_shard_2", beside(stuck<with_blocks<kGrown>>, goes_through_with_fork, cycles_large)},
    {"stuck_free_2", beside(stuck<with_blocks<kLate, DesignName::kArenas>>, goes_through_with_fork, empties_a_slab)},
    {"stuck_slab_2", beside(stuck<with_blocks<kGrown>>, goes_through_with_fork, takes_new_slab)},
    {"stuck_offer_2", beside(stuck<with_blocks<kGrown>>, goes_through_with_fork, takes_offered_slab)},
    {"stuck_shared_2", beside(stuck<with_blocks<kLate>>, goes_through_with_fork, allocates<kWhole, 8, 9>)},
    {"stuck_exit_2", beside(stuck<with_busy_thread, 1>, end_thread, goes_through_with_fork)},
    {"stuck_trim_2", beside(stuck<with_blocks<kLate>>, goes_through_with_fork, trim)},
    {"stuck_overtaken_2", beside(with_overtaken_fork, runs_handler_and_forks, frees_large)},
    {"stuck_handler_trim_2", beside(stuck<with_blocks<kLate>>, goes_through_with_fork<allocates_each_size<20>>, trim)},
    {"stuck_handler_2",
     beside(stuck<with_blocks<kLate>>, goes_through_with_fork<allocates_each_size<20>>, frees_large)},
};

}  // namespace of_fork

constinit const std::span<const Scenario> kForkScenarios = of_fork::kScenarios;

}  // namespace interleavings

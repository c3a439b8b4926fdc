// Thread 0 forks while others make calls. Each fork is followed into the parent and into the child. A name ends with
// the number of threads.
#include "front/fork.hpp"

#include "calls.hpp"
#include "front/thread.hpp"
#include "heaps/visits.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_fork {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::Function;
using checker::require;
using enum Role;

bool is_child = false;

void forks_as_parent() {
  forks::before();
  forks::after_in_parent();
}

// Thread 0 has slots 0 to 2, and the global heap of the third shard has a slab with slots 3 and 4.
template <Role kSecond, DesignName kDesign = DesignName::kTiered>
void with_blocks() {
  start({kGrown, kSecond, kGrown}, kDesign);
  checker::as_thread(0, [] {
    allocate(0, kSmall);
    allocate(1, kMedium);
    allocate(2, kLarge);
  });
  checker::as_thread(2, [] {
    allocate(3, kMedium);
    allocate(4, kMedium);
    checker::end_thread();
  });
}

// And thread 0 has run our handler, and sleeps in another library's. So the others stop waiting for its fork.
template <Role kSecond, DesignName kDesign = DesignName::kTiered>
void with_stuck_fork() {
  with_blocks<kSecond, kDesign>();
  checker::stop_processor_clocks();
  checker::allow_timeouts(1);
  checker::as_thread(0, forks::before);
}

// And thread 2 has forked meanwhile, and has ended.
void with_overtaken_fork() {
  with_stuck_fork<kLate>();
  checker::as_thread(2, forks_as_parent);
}

// It asks a copy, so that the real handler finds the lock as it was.
bool is_torn(const os::ForkAwareMutex& lock) {
  os::ForkAwareMutex copy = lock;
  return copy.reclaim();
}

void require_nothing_torn() {
  bool torn = is_torn(Visit::lock) || is_torn(registry_lock);
  shared_heaps::for_each([&](const SharedHeap& heap) { torn = torn || is_torn(heap.lock); });
  spans::for_each_shard([&](const spans::Shard& shard) { torn = torn || is_torn(shard.lock); });
  require(!torn, "a fork that made progress found a thread inside a lock");
}

void require_usable() {
  shared_heaps::for_each([](const Heap& heap) { require_consistent(heap); });
  spans::for_each_shard([](const spans::Shard& shard) { require_consistent(shard); });
  if (this_thread.seat.heap != nullptr) require_consistent(*this_thread.seat.heap);
}

template <size_t kSlot>
void allocates_each_size() {
  size_t slot = kSlot;
  for (const size_t size : {kSmall, kMedium, kWhole, kLarge}) allocate(slot++, size);
}

// The child may have lost memory, but all that it has must work: for its thread, for a trim, and for a new thread.
void go_on_as_child() {
  is_child = true;
  forks::after_in_child();
  require_usable();
  allocates_each_size<16>();
  free_all();
  trim();
  new (&this_thread) Thread;
  allocates_each_size<16>();
  free_all();
  trim();
  require_usable();
  shared_heaps::for_each([](const Heap& heap) { require(heap.is_bare(), "a child's trim misses a shared heap"); });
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

void cycles_large() {
  allocate(8, kLarge);
  free(8);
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

void frees_large() { free(2); }
void frees_globally() { free(3), free(4); }
void refills() { allocate(8, kMedium); }

void finish_in_parent() {
  if (!is_child) finish();
}

constexpr Scenario kScenarios[] = {
    // While the forking thread makes progress, the others wait outside the locks.
    {"fork_lock_2", {with_blocks<kLate>, {forks_unhindered, [] { spans::has_warm(0, kLarge); }}, finish_in_parent}},
    {"fork_shard_2", {with_blocks<kGrown>, {forks_unhindered, cycles_large}, finish_in_parent}},
    {"fork_global_2", {with_blocks<kLate>, {forks_unhindered, frees_globally}, finish_in_parent}},
    {"fork_refill_2", {with_blocks<kGrown>, {forks_unhindered, refills}, finish_in_parent}},
    {"fork_exit_2", {with_blocks<kGrown>, {forks_unhindered, checker::end_thread}, finish_in_parent}},
    {"fork_trim_2", {with_blocks<kLate>, {forks_unhindered, trim}, finish_in_parent}},
    {"fork_handler_2", {with_blocks<kLate>, {forks_with_handler, frees_large}, finish_in_parent}},
    {"fork_twice_3", {with_blocks<kLate>, {forks_with_handler, frees_large, forks_as_parent}, finish_in_parent}},

    // Once it is stuck they go on, and the fork may come at any of their steps.
    {"stuck_shard_2", {with_stuck_fork<kGrown>, {goes_through_with_fork, cycles_large}, finish_in_parent}},
    {"stuck_global_2", {with_stuck_fork<kLate>, {goes_through_with_fork, frees_globally}, finish_in_parent}},
    {"stuck_refill_2", {with_stuck_fork<kGrown>, {goes_through_with_fork, refills}, finish_in_parent}},
    {"stuck_exit_2", {with_stuck_fork<kGrown>, {goes_through_with_fork, checker::end_thread}, finish_in_parent}},
    {"stuck_trim_2", {with_stuck_fork<kLate>, {goes_through_with_fork, trim}, finish_in_parent}},
    {"stuck_arenas_2",
     {with_stuck_fork<kLate, DesignName::kArenas>, {goes_through_with_fork, frees_globally}, finish_in_parent}},
    {"stuck_overtaken_2", {with_overtaken_fork, {runs_handler_and_forks, frees_large}, finish_in_parent}},
    {"stuck_handler_trim_2",
     {with_stuck_fork<kLate>, {goes_through_with_fork<allocates_each_size<20>>, trim}, finish_in_parent}},
    {"stuck_handler_2",
     {with_stuck_fork<kLate>, {goes_through_with_fork<allocates_each_size<20>>, frees_large}, finish_in_parent}},
};

}  // namespace of_fork

constinit const std::span<const Scenario> kForkScenarios = of_fork::kScenarios;

}  // namespace interleavings

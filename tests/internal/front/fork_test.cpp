// A thread passes a lock while the forking one waits in another library's handler, and is inside at the fork.
#include <cstring>
#include <latch>

#include "caches/visits.hpp"
#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "spans/shard.hpp"

namespace arena {
namespace {

struct Tearing {
  const char* name;
  os::ForkAwareMutex& (*lock)();
  void (*damage)();  // what the child finds behind that lock
};

template <typename Guarded>
void scramble(Guarded& guarded) {
  std::memset(static_cast<void*>(&guarded), 0x55, sizeof guarded);
}

Heap* torn_heap = nullptr;

void scramble_lists_and_bins(Heap& heap) {
  struct Opened : Heap {
    using Heap::own_bins;
  };
  heap.for_each_slab([](const Slab& slab) { slab.span().previous = nullptr; });
  scramble((heap.*&Opened::own_bins)());
}

const std::array<Tearing, 4> kTearings{{
    {"a heap", []() -> os::ForkAwareMutex& { return torn_heap->lock; }, [] { scramble_lists_and_bins(*torn_heap); }},
    {"a shard", []() -> os::ForkAwareMutex& { return spans::shards[0].lock; }, [] { scramble(spans::shards[0].free); }},
    {"the registry", []() -> os::ForkAwareMutex& { return registry_lock; }, [] {}},
    {"the visits", []() -> os::ForkAwareMutex& { return Visit::lock; }, [] {}},
}};

void allocate_into(Ledger& ledger) {
  for (const size_t size : {16, 1000, 5000, 200'000}) {
    for (const uintptr_t block : allocate_many(size, 20)) ledger.add({block, size});
  }
}

bool child_goes_on(Ledger& ledger) {
  for (size_t place = 0; place < ledger.size(); ++place) free_one(ledger.remove(ledger.pick(place).start).start);
  allocate_into(ledger);
  blocks::trim();
  in_a_thread([&] { allocate_into(ledger); });
  while (!ledger.empty()) free_one(ledger.remove(ledger.pick(0).start).start);
  blocks::trim();
  return true;
}

void start_with_torn_forks(const Machine& machine, const Tearing& tearing) {
  static const Tearing& chosen = tearing;
  static Actor* holder = new Actor;
  pthread_atfork([] { holder->run([] { chosen.lock().lock(); }); }, nullptr, [] { chosen.damage(); });
  start_as(machine);
}

void fork_with_torn_lock(const Machine& machine, const Tearing& tearing) {
  start_with_torn_forks(machine, tearing);
  Ledger ledger;
  in_a_thread([&] { allocate_into(ledger); });
  allocate_into(ledger);
  free_all(allocate_many(200'000, 8));
  torn_heap = heap_of(allocate_one(16));
  EXPECT_EQ(support::in_child([&] { return child_goes_on(ledger); }), 0);
  EXPECT_FALSE(tearing.lock().try_lock());  // in the parent, its holder still has it
}

TEST_ON(small_pages, Fork, TheChildGivesUpWhatATornLockGuardsAndKeepsItsBlocks) {
  for (const Machine& machine : each_design_once()) {
    for (const Tearing& tearing : kTearings) {
      EXPECT_TRUE(passes_on({machine.name, 0}, [&] { fork_with_torn_lock(machine, tearing); }))
          << machine.name << ", " << tearing.name;
    }
  }
}

// The heap has slabs that are full, partial, empty and current.
void fork_with_torn_heap(const Machine& machine) {
  start_with_torn_forks(machine, kTearings[0]);
  Ledger ledger;
  const auto keep = [&](const Blocks& all) {
    for (const uintptr_t block : all) ledger.add({block, 500});
  };
  keep(allocate_many(500, 600));
  keep(free_all_but_each(3, allocate_many(500, 400), free_one));
  free_all(allocate_many(500, 400));
  torn_heap = heap_of(ledger.pick(0).start);
  EXPECT_EQ(0, support::in_child([&] {
              keep(allocate_many(500, 1500));
              while (!ledger.empty()) free_one(ledger.remove(ledger.pick(0).start).start);
              blocks::trim();
              crosscheck::of_nothing_left();
              return true;
            }));
}

TEST_ON(small_pages, Fork, TheChildRebuildsATornHeapAndLosesNoSlab) {
  for (const Machine& machine : each_design_once()) {
    EXPECT_TRUE(passes_on({machine.name, 0}, [&] { fork_with_torn_heap(machine); })) << machine.name;
  }
}

TEST_ON(small_pages, Fork, TheChildsThreadsCanTakeASpareCacheThatAVisitorWasIn) {
  static Actor& visitor = *new Actor;
  static std::optional<Visit> visit;
  const auto begin_visit = [] { visitor.run([] { Visit::lock.lock(), visit.emplace(*ThreadCaches::newest); }); };
  pthread_atfork(begin_visit, nullptr, nullptr);
  start_as(per_thread()[0]);
  in_a_thread(grow_up);
  EXPECT_EQ(0, support::in_child([] {
              grow_up();
              return ThreadCaches::made == 1;
            }));
}

TEST_ON(small_pages, Fork, TheChildFlushesTheCachesThatATornRoundHadStillToVisit) {
  static std::latch may_trim{1};
  static std::latch is_in_a_visit{1};
  pthread_atfork([] { may_trim.count_down(), is_in_a_visit.wait(); }, nullptr, nullptr);
  start_as(tiered()[0]);
  static auto& sleepers = *new std::array<Actor, 3>;  // one could never end, since its visitor stays
  for (Actor& sleeper : sleepers) sleeper.run([] { free_all(allocate_many(500, 400)); });
  std::thread([] {
    may_trim.wait();
    fake::before_next(fake::Call::kMembarrier, [] { is_in_a_visit.count_down(), pause(); });
    blocks::trim();
  }).detach();
  EXPECT_EQ(0, support::in_child([] {
              blocks::trim();
              return span_bytes_in_use() == 0;
            }));
}

TEST_ON(every_design, Fork, TheChildLosesNoSlabOfAThreadThatSleptOrWasBusy) {
  for (const bool is_busy : {false, true}) {
    Actor other;
    Blocks left;
    other.run([&] {
      left = allocate_many(500, 2000);
      free_all(allocate_many(100, 2000)), free_all(allocate_many(5000, 100));
      if (is_busy) this_thread.freeing->enter();
    });
    EXPECT_EQ(0, support::in_child([&] {
                free_all(left);
                blocks::trim();
                return span_bytes_in_use() + kept_bytes() == 0;
              }))
        << is_busy;
    other.run([&] { this_thread.freeing->leave(), free_all(left); });
  }
}

}  // namespace
}  // namespace arena

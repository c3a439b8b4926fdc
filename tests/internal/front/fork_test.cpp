// A thread passes a lock while the forking one waits in another library's handler, and is inside at the fork.
#include <cstring>
#include <latch>

#include "heaps/visits.hpp"
#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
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

const std::array<Tearing, 4> kTearings{{
    {"a shard", []() -> os::ForkAwareMutex& { return spans::shards[0].lock; }, [] { scramble(spans::shards[0].free); }},
    {"a shared heap", []() -> os::ForkAwareMutex& { return shared_heaps::find(0)->lock; },
     [] { for_each_class([](SizeClass size_class) { scramble(shared_heaps::find(0)->bin(size_class)); }); }},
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

void fork_with_torn_lock(const Machine& machine, const Tearing& tearing) {
  static const Tearing& chosen = tearing;
  static Actor* holder = new Actor;
  pthread_atfork([] { holder->run([] { chosen.lock().lock(); }); }, nullptr, [] { chosen.damage(); });
  start_as(machine);

  Ledger ledger;
  in_a_thread([&] { allocate_into(ledger); });
  allocate_into(ledger);
  free_all(allocate_many(200'000, 8));
  shared_heaps::get(0);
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

TEST_ON(small_pages, Fork, TheChildsThreadsTakeNoSpareHeapThatAVisitorWasIn) {
  static Actor& visitor = *new Actor;
  static std::optional<Visit> visit;
  const auto begin_visit = [] { visitor.run([] { Visit::lock.lock(), visit.emplace(*ThreadHeaps::newest); }); };
  pthread_atfork(begin_visit, nullptr, nullptr);
  start_as(per_thread()[0]);
  in_a_thread([] { allocate_one(64); });
  EXPECT_EQ(0, support::in_child([] {
              ThreadHeap& torn = *ThreadHeaps::newest;
              return ThreadHeaps::attach(Slabs::kKept) != &torn && Visit(torn).reach() == Reach::kNever;
            }));
}

TEST_ON(small_pages, Fork, TheChildReachesTheHeapsThatATornRoundHadStillToVisit) {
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
              size_t emptied = 0;
              ThreadHeaps::for_each([&](const ThreadHeap& heap) { emptied += heap.holds_nothing() ? 1 : 0; });
              return emptied == sleepers.size() - 1;
            }));
}

TEST_ON(every_design, Fork, TheChildUsesTheHeapsOfTheThreadsThatItLacks) {
  Actor sleeper;
  Blocks left;
  sleeper.run([&] { left = allocate_many(500, 2000), free_all(allocate_many(100, 2000)); });
  EXPECT_EQ(0, support::in_child([&] {
              free_all(left);
              blocks::trim();
              return span_bytes_in_use() + kept_bytes() == 0;
            }));
}

}  // namespace
}  // namespace arena

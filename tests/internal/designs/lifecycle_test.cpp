#include "designs/lifecycle.hpp"

#include <gmock/gmock.h>

#include "designs/locked_heap.hpp"
#include "internal/designs/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

void start_as(const char* design_setting) { Machine{"started late", 0, {design_setting}}.boot(); }

TEST_ON(small_pages, Lifecycle, BlocksFromBeforeTheStartAreFreedByAnyDesign) {
  for (const Machine& machine : every_design()) {
    EXPECT_TRUE(passes_on({machine.name, 0}, [&] {
      environ = nullptr;  // as while the dynamic loader runs
      const Blocks early = allocate_many(64, 500);
      Machine{machine.name, 0, machine.environment}.boot();
      free_all(allocate_many(64, 500));
      free_all(early);
      upkeep::trim();
      EXPECT_EQ(span_bytes_in_use(), 0U);
    })) << machine.name;
  }
}

TEST_ON(small_pages, Lifecycle, WithoutHooksItSaysSoAndNoThreadGetsAHeap) {
  fake::fail(fake::Call::kCreateKey);
  start_as("ARENA_DESIGN=per-thread");
  EXPECT_THAT(fake::take_messages(), testing::HasSubstr("share one heap"));
  EXPECT_EQ(owner_of(allocate_many(64, 10'000).back()), &global_heap);
}

TEST_ON(every_design, Lifecycle, AThreadWhoseEndWouldGoUnnoticedGetsNoHeap) {
  fake::fail(fake::Call::kSetKey);
  free_all(allocate_many(64, 10'000));
  EXPECT_EQ(this_thread.heap, nullptr);
}

// A thread waits to add an arena while another forks, and runs as soon as it is woken.
TEST_ON(small_pages, Lifecycle, AnArenaThatIsAddedAsAForkEndsStaysLocked) {
  static LockedHeap added;
  static std::jthread adder;
  const auto while_all_locks_are_held = [] {
    adder = std::jthread([] {
      const os::Guard guard(registry_lock);
      added.lock.mutex().lock();
      global_heap.next = &added;
    });
    REQUIRE(support::eventually([] { return os::count_of(os::Event::kFutexWait) != 0; }));
  };
  pthread_atfork(
      while_all_locks_are_held, [] { fake::after_next_wake([] { adder.join(); }); }, nullptr);
  start_as("ARENA_DESIGN=arenas");
  std::thread([] {}).join();  // a process that never had a second thread forks without locks
  EXPECT_EQ(support::in_child([] { return true; }), 0);
  ASSERT_FALSE(adder.joinable());
  EXPECT_FALSE(added.lock.mutex().try_lock());
}

}  // namespace
}  // namespace arena

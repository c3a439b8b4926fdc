#include "os/lock.hpp"

#include <thread>

#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"
#include "os/memory.hpp"
#include "os/thread.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

TEST_ON(real_kernel, Mutex, MakesNoSystemCallWhenNobodyWaits) {
  os::Mutex mutex;
  mutex.lock();
  EXPECT_FALSE(mutex.try_lock());
  mutex.unlock();
  EXPECT_TRUE(mutex.try_lock());
  mutex.unlock();
  EXPECT_EQ(os::count_of(os::Event::kFutexWait) + os::count_of(os::Event::kFutexWake), 0U);
}

TEST_ON(real_kernel, Mutex, AWaiterSleepsUntilItIsWoken) {
  os::Mutex mutex;
  std::atomic<bool> entered = false;
  mutex.lock();
  std::jthread waiter([&] {
    const os::Guard guard(mutex);
    entered = true;
  });
  EXPECT_TRUE(support::eventually([] { return os::count_of(os::Event::kFutexWait) != 0; }));
  EXPECT_FALSE(entered);
  mutex.unlock();
  waiter.join();
  EXPECT_TRUE(entered);
}

TEST_ON(real_kernel, Lock, ADebugBuildStopsAThreadThatWaitsOutOfOrder) {
  os::Lock<os::Rank::kRegistry> earlier;
  os::Lock<os::Rank::kHeap> held;
  os::Lock<os::Rank::kHeap> peer;
  os::Lock<os::Rank::kShard> later;
  const os::Guard guard(held);
  EXPECT_DEATH(earlier.lock(), "locks taken out of order");
  EXPECT_DEATH(peer.lock(), "locks taken out of order");
  const os::Guard in_order(later);
  EXPECT_TRUE(earlier.try_lock());
}

template <os::Rank kRank>
void map_under_lock() {
  os::Lock<kRank> lock;
  const os::Guard guard(lock);
  os::map(os::page_size());
}

TEST_ON(small_pages, Lock, TheFakeKernelStopsASystemCallUnderOneThatAllocatingThreadsShare) {
  map_under_lock<os::Rank::kVisit>();
  EXPECT_DEATH(map_under_lock<os::Rank::kRegistry>(), "holds_shared_lock");
  EXPECT_DEATH(map_under_lock<os::Rank::kHeap>(), "holds_shared_lock");
  EXPECT_DEATH(map_under_lock<os::Rank::kFlags>(), "holds_shared_lock");
  EXPECT_DEATH(map_under_lock<os::Rank::kShard>(), "holds_shared_lock");
  EXPECT_DEATH(map_under_lock<os::Rank::kBookkeeping>(), "holds_shared_lock");
}

TEST_ON(real_kernel, Lock, TheForkingThreadPassesALockThatIsKeptFreeForItsFork) {
  os::Lock<os::Rank::kHeap> lock;
  os::announce_fork();
  lock.drain();
  lock.lock();
  lock.unlock();
  EXPECT_FALSE(lock.try_lock());
  os::end_fork_in_parent();
  EXPECT_TRUE(lock.try_lock());
}

TEST_ON(real_kernel, Lock, OthersPassItWhileTheForkingThreadWaitsForThem) {
  os::Lock<os::Rank::kHeap> lock;
  os::announce_fork();
  Actor().run([&] { lock.lock(); });
  os::end_fork_in_parent();
  EXPECT_FALSE(lock.try_lock());
}

TEST_ON(real_kernel, Lock, OthersPassItThoughTheForkingThreadKeepsRunning) {
  os::Lock<os::Rank::kHeap> lock;
  std::atomic<bool> has_passed = false;
  os::announce_fork();
  const std::jthread other([&] { lock.lock(), has_passed = true; });
  while (!has_passed) {
    os::announce_fork();  // a later fork does not put the deadline off
    os::end_fork_in_parent();
  }
  EXPECT_TRUE(os::is_fork_pending());
}

TEST_ON(real_kernel, Lock, ReclaimingFreesItAndTellsWhetherAThreadWasInside) {
  os::ForkAwareMutex lock;
  EXPECT_FALSE(lock.reclaim());
  lock.lock();
  EXPECT_TRUE(lock.reclaim());
  EXPECT_TRUE(lock.try_lock());
}

TEST_ON(real_kernel, Lock, AForkingThreadTellsParentFromChildThoughAnotherHasForkedAndEnded) {
  os::announce_fork();
  int others_clock = 0;
  Actor().run([&] { os::announce_fork(), others_clock = os::own_processor_clock(), os::end_fork_in_parent(); });
  ASSERT_TRUE(support::eventually([&] { return os::processor_time(others_clock) == 0; }));
  EXPECT_FALSE(os::is_forked_child());
  EXPECT_EQ(support::in_child(os::is_forked_child), 0);
}

}  // namespace
}  // namespace arena

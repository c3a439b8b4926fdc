#include "os/lock.hpp"

#include <thread>

#include "internal/support/isolated.hpp"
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
  os::Lock<os::Rank::kSpans> later;
  const os::Guard guard(held);
  EXPECT_DEATH(earlier.lock(), "locks taken out of order");
  EXPECT_DEATH(peer.lock(), "locks taken out of order");
  const os::Guard in_order(later);
  EXPECT_TRUE(earlier.try_lock());
}

TEST_ON(real_kernel, Lock, TheForkingThreadPassesTheLocksThatItHolds) {
  os::Lock<os::Rank::kHeap> lock;
  lock.mutex().lock();
  os::forking = true;
  lock.lock();
  lock.unlock();
  EXPECT_FALSE(lock.try_lock());
  EXPECT_FALSE(lock.mutex().try_lock());
}

}  // namespace
}  // namespace arena

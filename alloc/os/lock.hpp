// The mutex as the allocator uses it: with a place in the lock order, and aware of fork.
#pragma once

#include <new>

#include "os/fork.hpp"
#include "os/mutex.hpp"
#include "os/report.hpp"

namespace arena::os {

// A thread waits only for a lock that comes later than all that it holds. Debug builds check this.
enum class Rank : uint8_t { kVisit, kRegistry, kHeap, kFlags, kShard, kBookkeeping };

// One bit for each rank that this thread holds.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint32_t held_ranks = 0;

// No lock is held across a fork; fork.hpp says why. A lock is only kept free for it.
class ForkAwareMutex {
 public:
  void lock() {
    if (!is_fork_pending()) [[likely]] {
      mutex_.lock();
      if (!is_fork_pending()) [[likely]] {
        return begin_change();
      }
      mutex_.unlock();
    }
    lock_beside_fork();
  }

  // Fails during a fork: whatever can do without a lock waits until that is over.
  bool try_lock() {
    if (!mutex_.try_lock()) return false;
    if (is_fork_pending()) {
      mutex_.unlock();
      return false;
    }
    begin_change();
    return true;
  }

  void unlock() {
    light_fence();
    is_changing_ = false;
    mutex_.unlock();
  }

  // After announce_fork(): waits until the present holder has left. This and reclaim() only read a lock that is free,
  // since each page that is written around a fork costs a fault and a copy.
  void drain() {
    if (!mutex_.is_held()) return;
    mutex_.lock();
    mutex_.unlock();
  }

  // In the child: makes the lock free. True if a thread was inside at the fork, so that what it guards may be torn.
  bool reclaim() {
    if (!mutex_.is_held()) return false;
    const bool is_torn = is_changing_;
    new (this) ForkAwareMutex;
    return is_torn;
  }

 private:
  // The fences keep the guarded writes between those of the flag. A fork sees each thread's writes up to some point.
  void begin_change() {
    is_changing_ = true;
    light_fence();
  }

  [[gnu::noinline]] void lock_beside_fork() {
    while (forking && !mutex_.try_lock()) {  // another library's handler allocates
      is_forked_child() ? static_cast<void>(reclaim()) : pause_for_fork();
    }
    for (Milliseconds deadline = kForever; !forking;) {
      const bool may_pass = held_ranks != 0 || !wait_for_fork(deadline);  // the fork is waiting for those that we hold
      mutex_.lock();
      if (may_pass || !is_fork_pending()) break;
      mutex_.unlock();
    }
    begin_change();
  }

  Mutex mutex_;
  bool is_changing_ = false;
};

template <Rank kRank>
class Lock : public ForkAwareMutex {
 public:
  void lock() {
    check(held_ranks < kBit, "locks taken out of order");
    ForkAwareMutex::lock();
    held_ranks |= kBit;
  }

  bool try_lock() {
    if (!ForkAwareMutex::try_lock()) return false;
    held_ranks |= kBit;
    return true;
  }

  void unlock() {
    held_ranks &= ~kBit;
    ForkAwareMutex::unlock();
  }

 private:
  static constexpr uint32_t kBit = 1U << static_cast<unsigned>(kRank);
};

template <typename Lockable>
class [[nodiscard]] Guard {
 public:
  explicit Guard(Lockable& lock) : lock_(lock) { lock_.lock(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() { lock_.unlock(); }

 private:
  Lockable& lock_;
};

// Lets go of a lock for a while: no system call runs under a lock that allocating threads share.
template <typename Lockable>
class [[nodiscard]] Unlocked {
 public:
  explicit Unlocked(Lockable& lock) : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lockable& lock_;
};

}  // namespace arena::os

// The mutex as the allocator uses it: with a place in the lock order, and aware of fork.
#pragma once

#include "os/mutex.hpp"
#include "os/report.hpp"

namespace arena::os {

// A thread waits only for a lock that comes later than all that it holds. Debug builds check this.
enum class Rank : uint8_t { kHelper, kVisit, kGate, kRegistry, kHeap, kPrivateHeaps, kSpans, kBookkeeping };

// Set while this thread forks and so holds every lock. Other libraries' fork handlers may allocate then, and pass.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool forking = false;

// One bit for each rank that this thread holds, in debug builds.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint16_t held_ranks = 0;

template <Rank kRank>
class Lock {
 public:
  void lock() {
    if (forking) return;
    check(held_ranks < kBit, "locks taken out of order");
    mutex_.lock();
    if constexpr (kDebug) held_ranks |= kBit;
  }

  // Fails in a fork handler: whatever can do without a lock waits until the fork is over.
  bool try_lock() {
    if (forking || !mutex_.try_lock()) return false;
    if constexpr (kDebug) held_ranks |= kBit;
    return true;
  }

  void unlock() {
    if (forking) return;
    if constexpr (kDebug) held_ranks &= static_cast<uint16_t>(~kBit);
    mutex_.unlock();
  }

  // For the fork handlers, which take many locks of one rank.
  Mutex& mutex() { return mutex_; }

 private:
  static constexpr uint16_t kBit = 1U << static_cast<unsigned>(kRank);

  Mutex mutex_;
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

// What a fork handler does to each mutex of a layer: lock it before, unlock it after.
using MutexAction = void (*)(Mutex&);

}  // namespace arena::os

// The way into a thread's cache. Its owner passes without a lock or an atomic operation, and yet another thread can
// empty the cache while the owner sleeps.
//
// The owner raises its busy flag and then reads the limit on sizes, which the fast path checks anyway. A visitor closes
// the gate by zeroing that limit, has the kernel fence every thread, and then reads the flag. So either the visitor
// sees that the owner is inside, or the owner sees the gate closed and goes to the slow path, which waits for the
// gate's lock.
#pragma once

#include <new>

#include "os/mutex.hpp"
#include "slabs/size_classes.hpp"

namespace arena {

// A new gate is closed.
class Gate {
 public:
  // ---- The owner's fast path ----

  void enter() {
    busy_.store(1, kRelaxed);
    light_fence();  // pairs with the visitor's os::fence_all_threads()
  }

  // Release pairs with the acquire in is_owner_inside().
  void leave() { busy_.store(0, kRelease); }

  // Whether the gate is open and the size is from 1 to kLargestSmall.
  [[nodiscard]] bool admits(size_t size) const { return size - 1 < size_limit_.load(kRelaxed); }

  [[nodiscard]] bool is_open() const { return size_limit_.load(kRelaxed) != 0; }

  // ---- The owner's slow path ----

  // After leave(): waits for a visitor to end, calls `with_lock()`, and enters.
  template <typename WithLock>
  void reopen(WithLock with_lock) {
    lock_.lock();
    with_lock();
    size_limit_.store(kLargestSmall, kRelaxed);
    enter();
    lock_.unlock();
  }

  // Sends the owner's next allocation down the slow path. That needs no fence: the release here pairs with the acquire
  // in try_bar().
  void close_own() { size_limit_.store(0, kRelease); }

  // ---- Visitors, one at a time. `fences` counts their calls of os::fence_all_threads(), from 1. ----

  // Closes the gate, and keeps the owner from opening it until unbar(). False if the owner is opening it.
  bool try_bar(uint32_t fences) {
    if (!lock_.try_lock()) return false;
    if (size_limit_.load(kAcquire) != 0) closed_at_ = fences;
    size_limit_.store(0, kRelaxed);
    return true;
  }

  void unbar() { lock_.unlock(); }

  [[nodiscard]] bool needs_fence(uint32_t fences) const { return closed_at_ == fences; }
  [[nodiscard]] bool is_owner_inside() const { return busy_.load(kAcquire) != 0; }

  // In the child of a fork, for threads that it does not have.
  void forget_visitor() {
    if (lock_.is_held()) new (&lock_) os::Mutex;
  }
  void forget_owner() { forget_visitor(), leave(); }

 private:
  Atomic<uint32_t> busy_{0};  // a word, because byte stores cost the fast path a tenth of its time
  os::Mutex lock_;
  Atomic<size_t> size_limit_{0};
  uint32_t closed_at_ = 0;
};

}  // namespace arena

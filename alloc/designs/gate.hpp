// The way into a thread's heap. Its owner passes without a lock or an atomic operation, and yet another thread can
// take the heap over while the owner sleeps.
//
// The owner marks itself busy and then reads the two limits that the fast path checks anyway. A visitor closes the gate
// by zeroing those limits, has the kernel fence every thread, and then reads the mark. So either the visitor sees that
// the owner is inside, or the owner sees the gate closed and goes to the slow path, which waits for the gate's lock.
#pragma once

#include "os/lock.hpp"
#include "slabs/bin.hpp"

namespace arena {

// A new gate is closed.
class Gate {
 public:
  // ---- The owner's fast path ----

  void enter() {
    busy_.store(1, kRelaxed);
    light_fence();  // pairs with the visitor's os::fence_all_threads()
  }

  // Release pairs with the acquire in try_visit().
  void leave() { busy_.store(0, kRelease); }

  // Whether the gate is open and the size is from 1 to kLargestSmall.
  [[nodiscard]] bool admits_size(size_t size) const { return size - 1 < size_limit_.load(kRelaxed); }

  // The position of a pointer in the window of the page map that the gate looks at. Its low bits are rotated to the
  // top, which puts a misaligned pointer outside.
  [[nodiscard]] size_t position_of(uintptr_t pointer) const { return std::rotr(pointer - window_start_, kLowBits); }

  // Whether the gate is open and the position is in the window.
  [[nodiscard]] bool admits_position(size_t position) const { return position < position_limit_.load(kRelaxed); }

  [[nodiscard]] page_map::Route route_at(size_t position) const {
    return leaf_->routes[position / kPositionsPerGranule].load(kRelaxed);
  }
  [[nodiscard]] Span* span_at(size_t position) const {
    return leaf_->spans[position / kPositionsPerGranule].load(kRelaxed);
  }

  // The offset of a bin if the route has this gate's tag, else kTagStep or more.
  [[nodiscard]] page_map::Route offset_on(page_map::Route route) const { return route ^ tag_; }

  [[nodiscard]] bool is_open() const { return size_limit_.load(kRelaxed) != 0; }

  // ---- The owner's slow path ----

  // Enters whatever it takes. True if the gate had been closed.
  bool force_entry() {
    enter();
    if (is_open()) return false;
    leave();
    const os::Guard guard(lock_);
    set_limits(kLargestSmall, page_map::kWindowBytes >> kLowBits);
    enter();
    return true;
  }

  // Turns to the window that holds `address`, which the page map covers. A gate needs a window before it opens.
  void look_at(uintptr_t address) {
    window_start_ = page_map::window_start(address);
    leaf_ = page_map::leaf_of(address);
  }

  void set_tag(page_map::Route tag) { tag_ = tag; }

  // ---- Visitors, one at a time. `fences` counts their calls of os::fence_all_threads(). ----

  void close(uint32_t fences) {
    if (try_bar(fences)) lock_.unlock();  // else the owner is opening it
  }

  [[nodiscard]] bool needs_fence(uint32_t fences) const { return closed_at_ == fences; }

  // If true, the heap is the caller's until end_visit().
  bool try_visit(uint32_t fences) {
    if (!lock_.try_lock()) return false;
    if (!is_open() && !needs_fence(fences) && busy_.load(kAcquire) == 0) return true;
    lock_.unlock();
    return false;
  }

  void end_visit() { lock_.unlock(); }

  // A thread that keeps calling reopens its gate before any visit begins. This closes it and keeps the lock, until
  // end_visit(). Once a fence has passed and the owner is not inside, the heap is the caller's.
  bool try_bar(uint32_t fences) {
    if (!lock_.try_lock()) return false;
    if (is_open()) closed_at_ = fences;
    set_limits(0, 0);
    return true;
  }

  [[nodiscard]] bool is_owner_inside() const { return busy_.load(kAcquire) != 0; }

 private:
  static constexpr int kLowBits = highest_bit(kBlockAlignment);
  static constexpr size_t kPositionsPerGranule = kGranule >> kLowBits;

  // Relaxed: the lock orders opening, and the fence closing.
  void set_limits(size_t size, size_t position) {
    size_limit_.store(size, kRelaxed);
    position_limit_.store(position, kRelaxed);
  }

  Atomic<uint32_t> busy_{0};  // a word, because byte stores cost the fast path a tenth of its time
  page_map::Route tag_ = 0;
  Atomic<size_t> size_limit_{0};
  Atomic<size_t> position_limit_{0};
  uintptr_t window_start_ = 0;
  const page_map::Leaf* leaf_ = nullptr;
  os::Lock<os::Rank::kGate> lock_;
  uint32_t closed_at_ = 0;
};

}  // namespace arena

// The way into a thread's heap. Its owner passes without a lock or an atomic operation, and yet another thread can
// take the heap over while the owner sleeps.
//
// The owner raises its busy flag and then reads the two limits that the fast path checks anyway. A visitor closes the
// gate by zeroing those limits, has the kernel fence every thread, and then reads the flag. So either the visitor sees
// that the owner is inside, or the owner sees the gate closed and goes to the slow path, which waits for the gate's
// lock.
//
// Where the kernel must not be asked, owner and visitor shake hands instead, with an atomic operation each. The fast
// path does not, so such a visitor has the slabs, and must leave the bins and the outbox alone.
#pragma once

#include "os/mutex.hpp"
#include "slabs/route.hpp"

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
  [[nodiscard]] bool admits_size(size_t size) const { return size - 1 < size_limit_.load(kRelaxed); }

  // The position of a pointer in the window of the page map that the gate looks at. Its low bits are rotated to the
  // top, which puts a misaligned pointer outside.
  [[nodiscard]] size_t position_of(uintptr_t pointer) const { return std::rotr(pointer - window_start_, kLowBits); }

  // Whether the gate is open and the position is in the window.
  [[nodiscard]] bool admits_position(size_t position) const { return position < position_limit_.load(kRelaxed); }

  [[nodiscard]] Route route_at(size_t position) const {
    return window_->routes[position / kPositionsPerGranule].load(kRelaxed);
  }

  // For a position whose route has a tag. Relaxed, as the route is.
  [[nodiscard]] Span& span_at(size_t position) const {
    const size_t granule = position / kPositionsPerGranule;
    const page_map::Section& section = *window_->sections[granule / page_map::kSectionGranules].load(kRelaxed);
    return *section.spans[granule % page_map::kSectionGranules].load(kRelaxed);
  }

  // The offset of a bin if the route has this gate's tag and is not careful, else kCareful or more.
  [[nodiscard]] Route offset_on(Route route) const { return route ^ tag_; }

  [[nodiscard]] bool is_open() const { return size_limit_.load(kRelaxed) != 0; }

  // ---- The owner's slow path ----

  // After enter(): whether the owner has the whole heap.
  [[nodiscard]] bool admits_to_slabs() {
    if (shakes_hands_) [[unlikely]] {
      shake_hands();
    }
    return is_open();
  }

  // After leave(): waits for a visitor to end, and enters.
  void reopen() {
    lock_.lock();
    set_limits(kLargestSmall, page_map::kWindowBytes >> kLowBits);
    enter();
    lock_.unlock();
  }

  // Sends the owner's next call down the slow path.
  void close_own() { set_limits(0, 0); }

  // Turns to the window that holds `address`, which exists. A gate needs a window before it opens.
  void look_at(uintptr_t address) {
    window_start_ = page_map::window_start(address);
    window_ = page_map::window_of(address);
  }

  // Before it first opens.
  void prepare(Route tag, bool shakes_hands) { tag_ = tag, shakes_hands_ = shakes_hands; }

  // ---- Visitors, one at a time. `fences` counts their calls of os::fence_all_threads(), from 1. ----

  // Closes the gate, and keeps the owner from opening it until unbar(). False if the owner is opening it.
  bool try_bar(uint32_t fences) {
    if (!lock_.try_lock()) return false;
    if (size_limit_.load(kAcquire) != 0) closed_at_ = fences;
    set_limits(0, 0);
    return true;
  }

  void unbar() { lock_.unlock(); }

  [[nodiscard]] bool is_barred() { return !lock_.try_lock() || (lock_.unlock(), false); }
  [[nodiscard]] bool needs_fence(uint32_t fences) const { return closed_at_ == fences; }
  [[nodiscard]] bool shakes_hands() const { return shakes_hands_; }

  // Of two of these, the later sees all that came before the earlier.
  void shake_hands() { handshake_.fetch_add(1, kAcquireRelease); }

  [[nodiscard]] bool is_owner_inside() const { return busy_.load(kAcquire) != 0; }

 private:
  static constexpr int kLowBits = highest_bit(kBlockAlignment);
  static constexpr size_t kPositionsPerGranule = kGranule >> kLowBits;

  // The lock orders opening, and the fence a visitor's closing. The owner's own closing needs no fence, since the
  // release here pairs with the acquire in try_bar().
  void set_limits(size_t size, size_t position) {
    position_limit_.store(position, kRelaxed);
    size_limit_.store(size, kRelease);
  }

  Atomic<uint32_t> busy_{0};  // a word, because byte stores cost the fast path a tenth of its time
  Route tag_ = 0;
  Atomic<size_t> size_limit_{0};
  Atomic<size_t> position_limit_{0};
  uintptr_t window_start_ = 0;
  const page_map::Window* window_ = nullptr;
  os::Mutex lock_;
  uint32_t closed_at_ = 0;
  Atomic<uint32_t> handshake_{0};
  bool shakes_hands_ = false;
};

}  // namespace arena

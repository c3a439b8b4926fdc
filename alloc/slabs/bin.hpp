// A bin holds the blocks of one size class that are ready to be handed out: a short list of those freed last, which
// are still in the cache, and a run taken from a slab. Their slabs count them all as used.
#pragma once

#include <utility>

#include "slabs/link.hpp"
#include "slabs/slab.hpp"

namespace arena {

struct Allocation {
  uintptr_t block = 0;   // 0 if there is none
  bool is_zero = false;  // known to be
};

// All zero bytes are a bin that is empty and accepts nothing until its first refill.
class alignas(32) Bin {
 public:
  [[nodiscard]] bool has_listed() const { return head_ != 0; }
  [[nodiscard]] bool has_run() const { return run_.blocks != 0; }
  [[nodiscard]] bool empty() const { return !has_listed() && !has_run(); }

  // The list is not empty. If this is false, pop_listed() stops the program.
  [[nodiscard]] bool is_intact() const { return link::is_intact(head_); }

  Allocation allocate() {
    if (has_listed()) return {pop_listed(), false};
    return has_run() ? Allocation{pop_from_run(), run_is_zero_} : Allocation{};
  }

  uintptr_t pop_listed() {
    const uintptr_t block = head_;
    head_ = link::consume(block);
    ++room_;
    return block;
  }

  // A run's blocks are seldom in the cache, and the processor's prefetcher cannot follow many classes at once. So we
  // fetch one that is soon to be handed out: nearer it would come too late, and further it is often past the run.
  uintptr_t pop_from_run() {
    constexpr size_t kBlocksAhead = 4;
    const size_t block_bytes = block_units_ * kBlockAlignment;
    const uintptr_t block = run_.base + lowest_bit(run_.blocks) * block_bytes;
    run_.blocks &= run_.blocks - 1;
    __builtin_prefetch(pointer_to(block + kBlocksAhead * block_bytes));
    return block;
  }

  // False if the list is full: the block then goes to its slab.
  bool push(uintptr_t block) {
    if (block == head_) [[unlikely]] {
      stop_double_free(block);
    }
    if (--room_ < 0) [[unlikely]] {
      room_ = 0;
      return false;
    }
    link::write(block, head_);
    head_ = block;
    return true;
  }

  // The bin is empty. It will accept up to `room` freed blocks.
  void refill(Run run, bool is_zero, const ClassShape& shape, size_t room) {
    run_ = run;
    run_is_zero_ = is_zero;
    block_units_ = static_cast<uint16_t>(shape.block_bytes / kBlockAlignment);
    room_ = static_cast<int32_t>(room);
  }

  // Calls `put(slab, run)` for all that the bin holds, and leaves it as new.
  template <typename Put>
  void flush(Put put) {
    while (has_listed()) {
      const uintptr_t block = pop_listed();
      Slab& slab = Slab::around(block);
      put(slab, slab.run_of(block));
    }
    if (has_run()) {
      const Run run = std::exchange(run_, {});
      put(Slab::around(run.base), run);
    }
    if (room_ != 0) room_ = 0;  // a bin that was never used stays out of memory
  }

 private:
  uintptr_t head_ = 0;
  int32_t room_ = 0;
  uint16_t block_units_ = 0;
  bool run_is_zero_ = false;
  Run run_;
};

static_assert(sizeof(Bin) == 32, "two bins to a cache line");

using Bins = std::array<Bin, kClasses>;

// A slab's route in the page map is its heap's tag plus the offset of its class's bin. So free finds out whether a
// block is its own thread's, and which bin takes it, from one number. Tag 0 is nobody's.
inline constexpr page_map::Route kTagStep = 4096;
static_assert(sizeof(Bins) <= kTagStep);

constexpr page_map::Route bin_offset(SizeClass size_class) {
  return static_cast<page_map::Route>(index_of(size_class) * sizeof(Bin));
}

// For a size from 1 to kLargestSmall. The empty asm keeps this a mask and a scaled address, not two more shifts.
inline size_t small_bin_offset(size_t size) {
  size_t rounded = align_down(size - 1, kBlockAlignment);
  asm("" : "+r"(rounded));
  return rounded * (sizeof(Bin) / kBlockAlignment);
}

// Only the slabs of threads' heaps and of arenas have one.
constexpr bool has_tag(page_map::Route route) { return route >= kTagStep; }

constexpr SizeClass class_on(page_map::Route route) { return static_cast<SizeClass>(route % kTagStep / sizeof(Bin)); }

}  // namespace arena

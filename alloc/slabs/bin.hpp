// A bin holds the blocks of one size class that are ready to be handed out: a list of those freed last, which are still
// in the cache, and a run taken from a slab. Their slabs count them all as used.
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
//
// The fences keep the list whole at every instruction, for a signal handler that calls exit.
class alignas(kBinBytes) Bin {
 public:
  [[nodiscard]] bool has_listed() const { return head_ != 0; }
  [[nodiscard]] bool has_run() const { return run_.blocks != 0; }
  [[nodiscard]] bool empty() const { return !has_listed() && !has_run(); }

  // The list is not empty. If this is false, pop_listed() stops the program.
  [[nodiscard]] bool is_intact() const { return link::is_listed(head_); }

  Allocation allocate() {
    if (has_listed()) return {pop_listed(), false};
    return has_run() ? Allocation{pop_from_run(), contents_ == Contents::kZeros} : Allocation{};
  }

  uintptr_t pop_listed() {
    const uintptr_t block = head_;
    if (!is_intact()) [[unlikely]] {
      stop_overwritten_list(block);
    }
    head_ = link::next_of(block);
    ++room_;
    light_fence();
    link::wipe(block);
    return block;
  }

  // A run's blocks are seldom in the cache, and the processor's prefetcher cannot follow many classes at once. So we
  // fetch one that is soon to be handed out: nearer it would come too late, and further it is often past the run.
  uintptr_t pop_from_run() {
    constexpr size_t kBlocksAhead = 4;
    const size_t stride = stride_units_ * kBlockAlignment;
    const uintptr_t block = run_.base + lowest_bit(run_.blocks) * stride;
    __atomic_store_n(&run_.blocks, run_.blocks & (run_.blocks - 1), __ATOMIC_RELAXED);  // see run()
    __builtin_prefetch(pointer_to(block + kBlocksAhead * stride));
    if (contents_ != Contents::kAnything) link::wipe(block);
    return block;
  }

  // False if the list is full: the block then goes to its slab.
  bool push(uintptr_t block) {
    if (--room_ < 0) [[unlikely]] {
      room_ = 0;
      has_overflowed_ = true;
      return false;
    }
    link::write(block, head_);
    light_fence();
    head_ = block;
    return true;
  }

  // The bin is empty. It will accept up to `room` freed blocks.
  void refill(const Supply& supply, const ClassShape& shape, size_t room) {
    set_run(supply.run);
    contents_ = supply.contents;
    stride_units_ = static_cast<uint16_t>(shape.stride / kBlockAlignment);
    room_ = static_cast<int32_t>(room);
    has_overflowed_ = false;
  }

  // Gives the run's blocks the marks that they may lack.
  void mark_run() {
    if (contents_ != Contents::kAnything) return;
    for (uint64_t blocks = run_.blocks; blocks != 0; blocks &= blocks - 1) {
      link::mark(run_.base + lowest_bit(blocks) * stride_units_ * kBlockAlignment);
    }
    contents_ = Contents::kMarks;
  }

  // The list is empty. The bin gives up its run, and is as new.
  Run close() {
    room_ = 0;
    const Run run = run_;
    set_run({});
    return run;
  }

  // Since the last refill.
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

  [[nodiscard]] size_t room() const { return static_cast<size_t>(room_); }

  // A visitor that has only the slabs reads this beside the fast path. A block that came to it is out of the run by
  // then. A census reads it at any time, and can bear the halves of two runs.
  [[nodiscard]] Run run() const {
    return {__atomic_load_n(&run_.base, __ATOMIC_RELAXED), __atomic_load_n(&run_.blocks, __ATOMIC_RELAXED)};
  }

 private:
  void set_run(Run run) {
    __atomic_store_n(&run_.base, run.base, __ATOMIC_RELAXED);
    __atomic_store_n(&run_.blocks, run.blocks, __ATOMIC_RELAXED);
  }

  uintptr_t head_ = 0;
  int32_t room_ = 0;
  uint16_t stride_units_ = 0;
  Contents contents_ = Contents::kZeros;
  bool has_overflowed_ = false;
  Run run_;
};

static_assert(sizeof(Bin) == kBinBytes, "two bins to a cache line");

}  // namespace arena

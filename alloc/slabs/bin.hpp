// A bin hands out the blocks of one size class from its current slab. It scans one group of flags into a run, a word
// with a bit for each free block, and malloc takes the lowest bit. The run's flags still say that they are free.
#pragma once

#include <utility>

#include "slabs/slab.hpp"

namespace arena {

struct Allocation {
  uintptr_t block = 0;   // 0 if there is none
  bool is_zero = false;  // known to be
};

// All zero bytes are a bin without a slab.
class alignas(32) Bin {
 public:
  [[nodiscard]] bool has_slab() const { return flags_ != nullptr; }
  [[nodiscard]] Slab& slab() const { return Slab::around(base_); }
  [[nodiscard]] bool has_run() const { return run_ != 0; }
  [[nodiscard]] size_t blocks_in_run() const { return count_bits(run_); }

  // The bin has a run. Its blocks are seldom in the cache, and the processor's prefetcher cannot follow many classes at
  // once. So we fetch one that is soon to be handed out: nearer it would come too late, and further it is often past
  // the run.
  uintptr_t take() {
    constexpr size_t kBlocksAhead = 4;
    const uint64_t run = run_;
    const size_t index = lowest_bit(run);
    const size_t stride = stride_;
    const uintptr_t block = base_ + index * stride;
    run_ = run & (run - 1);
    flags_[index].store(State::kLive, kRelaxed);
    __builtin_prefetch(pointer_to(block + kBlocksAhead * stride));
    if (block == 0) __builtin_unreachable();
    return block;
  }

  Allocation allocate() {
    const bool is_zero = flags_[lowest_bit(run_)].load(kRelaxed) == State::kFresh;
    return {take(), is_zero};
  }

  // Makes a new run, unless the bin has no slab or has come to its end. It stays with its group while enough of that is
  // free: those blocks are still in the cache, and one short-lived block would otherwise tour the whole heap.
  [[gnu::always_inline]] bool refill() {
    if (!has_slab()) return false;
    const uint64_t free = free_in_group(flags_);
    const size_t count = count_bits(free);
    if (count < enough()) return refill_from_next_group();
    start_run(free, count);
    return true;
  }

  // Leaves at most `most` blocks in the run, and at least one unless that is 0. The bin has a run.
  void shorten_run(size_t most) { set_run(run_, most); }

  // `slab` has a free block. A group is worth a run if `width >> share_shift` of its blocks are free. The fence is for
  // the child of a fork, which may find the bin at any instruction.
  void open(const Slab& slab, size_t share_shift) {
    share_shift_ = share_shift % 16;
    size_t group = 0;
    uint64_t free = 0;
    while ((free = free_in_group(slab.flags + group * kGroup)) == 0) ++group;
    groups_left_ = (slab.groups() - group - 1) % 16;
    stride_ = slab.shape().stride;
    base_ = slab.block_at(group * kGroup);
    light_fence();
    flags_ = slab.flags + group * kGroup;
    light_fence();
    start_run(free, count_bits(free));
  }

  void close() {
    run_ = 0;
    light_fence();
    flags_ = nullptr;
    light_fence();
  }

 private:
  [[nodiscard]] size_t enough() const {
    return std::max<size_t>(std::min<size_t>(width, kGroup / 16), width >> share_shift_);
  }

  [[gnu::always_inline]] bool refill_from_next_group() {
    while (groups_left_ != 0) {
      --groups_left_;
      flags_ += kGroup;
      base_ += kGroup * stride_;
      if (const uint64_t free = free_in_group(flags_); free != 0) return start_run(free, count_bits(free)), true;
    }
    return false;
  }

  // A run leaves no blocks behind that would be too few to come back for.
  void start_run(uint64_t free, size_t count) { set_run(free, count < width + enough() ? kGroup : width); }

  // Takes the free blocks among the `most` from the first free one on.
  void set_run(uint64_t free, size_t most) {
    light_fence();  // a signal handler that finds a run finds its group too
    run_ = most >= kGroup ? free : free & ((bit(most) - 1) << lowest_bit(free));
  }

  uint64_t run_ = 0;
  Flag* flags_ = nullptr;  // of the run's group
  uintptr_t base_ = 0;     // the group's first block
  uint32_t stride_ = 0;
  uint8_t groups_left_ : 4 = 0;
  uint8_t share_shift_ : 4 = 0;

 public:
  // About the most blocks in a run; at least 1 while it has a slab. Short-lived blocks take turns within the run, so
  // this bounds the memory that they touch.
  uint8_t width = 0;

  // A thread's cache keeps these here, in the cache line that malloc reads anyway.
  uint8_t misses = 0;
  uint8_t stacked = 0;
};

static_assert(sizeof(Bin) == 32, "two bins to a cache line");

// The bins of all classes.
class Bins {
 public:
  Bin& operator[](SizeClass size_class) { return bins_[index_of(size_class)]; }
  const Bin& operator[](SizeClass size_class) const { return bins_[index_of(size_class)]; }

  // For a size from 1 to kLargestSmall. The empty asm keeps this a mask and a scaled address, not two more shifts.
  Bin& for_small(size_t size) {
    size_t rounded = align_down(size - 1, kBlockAlignment);
    asm("" : "+r"(rounded));
    return *pointer_to<Bin>(address_of(bins_.data()) + rounded * (sizeof(Bin) / kBlockAlignment));
  }

 private:
  std::array<Bin, kClasses> bins_{};
};

// The width of a run that covers up to so many bytes: a power of two, so that it divides a group.
constexpr uint8_t width_for(size_t bytes, SizeClass size_class) {
  const size_t blocks = static_cast<uint32_t>(bytes) / shape_of(size_class).block_bytes;
  return static_cast<uint8_t>(bit(highest_bit(std::clamp<size_t>(blocks, 1, kGroup))));
}

// Longer runs need fewer refills, and spread short-lived blocks over more pages and cache lines.
inline constexpr size_t kLongestRun = 16 * kKiB;

}  // namespace arena

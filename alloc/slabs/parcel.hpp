// Freed blocks travel to their heap in parcels. A parcel is a run, written into the first of its own blocks: a link to
// the next parcel, then the run's bits. The run's other blocks are never touched, and nothing has to be allocated.
#pragma once

#include "slabs/link.hpp"
#include "slabs/slab.hpp"

namespace arena {

// Parcels linked from `first` to `last`, whose own link is written when the chain is sent.
class Chain {
 public:
  [[nodiscard]] bool empty() const { return first_ == 0; }
  [[nodiscard]] uintptr_t first() const { return first_; }
  [[nodiscard]] size_t parcels() const { return parcels_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void add(Run run, size_t block_bytes) {
    const uintptr_t parcel = run.base + lowest_bit(run.blocks) * block_bytes;
    link::store(parcel + kBitsOffset, run.blocks);
    link::write(parcel, first_, seal_of(run.blocks));
    if (empty()) last_ = parcel;
    first_ = parcel;
    ++parcels_;
    bytes_ += static_cast<uint32_t>(count_bits(run.blocks) * block_bytes);
  }

  // Makes the chain lead on to the parcel `next`, or end if that is 0.
  void lead_to(uintptr_t next) const { link::write(last_, next, seal_of(link::load(last_ + kBitsOffset))); }

  // Calls `put(slab, run)` for each parcel from `parcel` on.
  template <typename Put>
  static void unpack(uintptr_t parcel, Put put) {
    while (parcel != 0) {
      const uint64_t blocks = link::load(parcel + kBitsOffset);
      const uintptr_t next = link::consume(parcel, seal_of(blocks));
      __builtin_prefetch(pointer_to(next), 1);
      Slab& slab = Slab::around(parcel);
      put(slab, Run{parcel - lowest_bit(blocks) * slab.shape().block_bytes, blocks});
      parcel = next;
    }
  }

 private:
  static constexpr size_t kBitsOffset = sizeof(uint64_t);

  // The seal is a hash of the bits, so it guards both words.
  static uint64_t seal_of(uint64_t blocks) { return blocks * kGoldenRatio; }

  uintptr_t first_ = 0;
  uintptr_t last_ = 0;
  uint32_t parcels_ = 0;
  uint32_t bytes_ = 0;
};

}  // namespace arena

// Freed blocks travel to their heap in parcels. A parcel is a run, written into one of its own blocks: the run's bits,
// then a link to the next parcel. The run's other blocks are never written to, and nothing has to be allocated.
#pragma once

#include "slabs/link.hpp"
#include "slabs/slab.hpp"

namespace arena {

struct Parcel {
  uintptr_t block = 0;  // that carries it
  uint64_t blocks = 0;

  [[nodiscard]] bool is_single() const { return is_power_of_two(blocks); }

  // The link is mixed with a hash of the bits, so a stray write to either word makes it lead nowhere. The block is
  // marked.
  void write(uintptr_t next) const {
    link::store(block, blocks);
    link::store(block + link::kCheckOffset, next ^ seal());
  }

  // Reads the parcel that `block` carries, and the address of the next one, which is 0 or in a slab.
  static Parcel read(uintptr_t block, uintptr_t& next) {
    const Parcel parcel{block, link::load(block)};
    next = parcel.next_from(link::load(block + link::kCheckOffset));
    const Span* span = next == 0 || next % kBlockAlignment != 0 ? nullptr : page_map::span_at(next);
    if (next != 0 && (span == nullptr || !span->is(SpanKind::kSlab) || !span->range.contains(next))) [[unlikely]] {
      stop_overwritten_list(block);
    }
    return parcel;
  }

  // Where the second word of its block leads.
  [[nodiscard]] uintptr_t next_from(uint64_t word) const { return word ^ seal(); }

 private:
  [[nodiscard]] uint64_t seal() const {
    const uint64_t mixed = blocks * kGoldenRatio;
    return link::kKey ^ block ^ ((mixed ^ (mixed >> 16)) & (bit(os::kAddressBits) - 1));
  }
};

// What parcels count for in the account.
struct Freight {
  // Scattered blocks keep a page each from going back. With more, their senders would call on the owner more often.
  static constexpr size_t kLeastWeight = kPageUnit / 2;

  size_t bytes = 0;
  size_t weight = 0;

  void add(size_t parcel_bytes) {
    bytes += parcel_bytes;
    weight += std::max(parcel_bytes, kLeastWeight);
  }
};

// Parcels linked from the first to the last, whose own link is written when the chain is sent.
class Chain {
 public:
  [[nodiscard]] bool empty() const { return first_ == 0; }
  [[nodiscard]] uintptr_t first() const { return first_; }
  [[nodiscard]] const Freight& freight() const { return freight_; }

  void add(Parcel parcel, size_t block_bytes) {
    parcel.write(first_);
    if (empty()) last_ = parcel;
    first_ = parcel.block;
    freight_.add(count_bits(parcel.blocks) * block_bytes);
  }

  // Makes the chain lead on to the parcel at `next`, or end if that is 0.
  void lead_to(uintptr_t next) const { last_.write(next); }

 private:
  uintptr_t first_ = 0;
  Parcel last_;
  Freight freight_;
};

}  // namespace arena

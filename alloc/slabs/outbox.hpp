// Where a thread gathers the blocks that it frees for other heaps. Blocks of one class tend to be freed in the order
// in which they were allocated, so first they collect into a run, and then runs into a chain for each heap.
#pragma once

#include <utility>

#include "slabs/parcel.hpp"

namespace arena {

// `send(heap, chain)` takes a chain on its way.
class Outbox {
 public:
  // Whether the block belongs to the run being gathered for this class.
  [[nodiscard]] bool covers(uintptr_t block, SizeClass size_class) const {
    const Gathering& gathering = gatherings_[index_of(size_class)];
    return block - gathering.run.base < gathering.bytes;
  }

  // Adds such a block, with no look at its slab. Misuse is refused too, for add() to report.
  bool try_gather(uintptr_t block, SizeClass size_class) {
    if (!covers(block, size_class)) return false;
    Gathering& gathering = gatherings_[index_of(size_class)];
    const auto [index, is_exact] = gathering.divider.divide(block - gathering.run.base);
    if (!is_exact || (gathering.run.blocks & bit(index)) != 0) return false;
    gathering.run.blocks |= bit(index);
    __builtin_prefetch(pointer_to(block + kBytesAhead));
    return true;
  }

  template <typename Send>
  void add(uintptr_t block, const Slab& slab, Heap& owner, Send send) {
    if (try_gather(block, slab.size_class)) return;
    const ClassShape& shape = slab.shape();
    const Run run = slab.run_of(block);
    if (covers(block, slab.size_class)) stop_double_free(block);
    const size_t bytes = std::min(kWordBits * shape.block_bytes, slab.start() + slab.capacity_bytes() - run.base);
    const Gathering started{run, static_cast<uint32_t>(bytes), shape.divider, &owner};
    pack(std::exchange(gatherings_[index_of(slab.size_class)], started), shape, send);
  }

  // A run that will not grow.
  template <typename Send>
  void add(Run run, const Slab& slab, Heap& owner, Send send) {
    pack({.run = run, .owner = &owner}, slab.shape(), send);
  }

  template <typename Send>
  void flush(Send send) {
    if (!std::exchange(in_use_, false)) return;
    for_each_class([&](SizeClass size_class) {
      Gathering& gathering = gatherings_[index_of(size_class)];
      if (gathering.owner != nullptr) pack(std::exchange(gathering, {}), shape_of(size_class), send);
    });
    for (Addressed& addressed : chains_) dispatch(addressed, send);
    in_use_ = false;
  }

 private:
  // Longer chains need fewer atomic operations, and keep memory from its owner for longer.
  static constexpr size_t kChainBytes = 64 * kKiB;
  static constexpr size_t kChainParcels = 128;  // each may pin a page

  // A thread that frees a run's blocks is about to read those that follow, which another core wrote. Fetching from
  // nearer comes too late, and from further is often past the last that were written.
  static constexpr size_t kBytesAhead = 512;

  // Heaps that share a chain's place cut each other's chains short.
  static constexpr size_t kChainBits = 5;

  struct Gathering {
    Run run;
    uint32_t bytes = 0;  // that the run's word covers
    Divider divider{};
    Heap* owner = nullptr;
  };

  struct Addressed {
    Chain chain;
    Heap* owner = nullptr;
  };

  template <typename Send>
  void pack(const Gathering& gathering, const ClassShape& shape, Send send) {
    in_use_ = true;
    if (gathering.owner == nullptr) return;
    Addressed& addressed = chains_[(address_of(gathering.owner) * kGoldenRatio) >> (kWordBits - kChainBits)];
    if (addressed.owner != gathering.owner) dispatch(addressed, send);
    addressed.owner = gathering.owner;
    addressed.chain.add(gathering.run, shape.block_bytes);
    if (addressed.chain.bytes() >= kChainBytes || addressed.chain.parcels() >= kChainParcels) dispatch(addressed, send);
  }

  template <typename Send>
  static void dispatch(Addressed& addressed, Send send) {
    if (!addressed.chain.empty()) send(*addressed.owner, std::exchange(addressed.chain, {}));
  }

  bool in_use_ = false;
  std::array<Addressed, bit(kChainBits)> chains_{};
  std::array<Gathering, kClasses> gatherings_{};
};

}  // namespace arena

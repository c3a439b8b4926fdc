// Where a thread gathers the blocks that it frees for other heaps. Blocks of one class tend to be freed in the order
// in which they were allocated, so first they collect into a run, and then runs into a chain for each heap.
#pragma once

#include <utility>

#include "remote/parcel.hpp"

namespace arena {

// A chain that is ready, for the caller to send. No owner if there is none.
struct Mail {
  Chain chain;
  Heap* owner = nullptr;
};

class Outbox {
 public:
  // Adds a block of the run that is being gathered for its class, with no look at the block or its slab. `offset` is
  // the class's bin_offset(). Any other address is refused, and so is a block that the run has already.
  bool try_gather(uintptr_t block, size_t offset) {
    Gathering& gathering = *pointer_to<Gathering>(address_of(gatherings_.data()) + offset);
    if (!gathering.try_add(block)) return false;
    __builtin_prefetch(pointer_to(block + kBytesAhead));
    return true;
  }

  // The result is null, or stays valid until the next call and is the caller's to send and clear.
  Mail* add(uintptr_t block, const Slab& slab, Heap& owner) {
    const SizeClass size_class = slab.size_class;
    Gathering& gathering = gatherings_[index_of(size_class)];
    if (gathering.try_add(block)) return nullptr;
    const Run run = slab.run_of(block);
    if (gathering.run.base == run.base) stop_double_free(block);

    Mail* mail = pack(size_class);
    const size_t bytes = std::min(kWordBits * slab.shape().stride, slab.block_at(slab.blocks()) - run.base);
    gathering = {run, slab.shape().divider, static_cast<uint16_t>(bytes / kUnit),
                 static_cast<uint16_t>((block - run.base) / kUnit), &owner};
    link::write(block, 0);  // whoever frees it again will notice
    in_use_ = true;
    return mail;
  }

  // Calls `send(mail)` for all that it holds.
  template <typename Send>
  void flush(Send send) {
    if (!std::exchange(in_use_, false)) return;
    for_each_class([&](SizeClass size_class) {
      if (Mail* mail = pack(size_class)) send(*mail);
    });
    for (Mail& mail : mail_) {
      if (mail.owner != nullptr) send(mail);
    }
  }

  // For statistics. The bytes of the blocks that it holds.
  [[nodiscard]] size_t bytes() const {
    size_t bytes = 0;
    for_each_class(
        [&](SizeClass of) { bytes += count_bits(gatherings_[index_of(of)].run.blocks) * shape_of(of).block_bytes; });
    for (const Mail& mail : mail_) bytes += mail.chain.freight().bytes;
    return bytes;
  }

  // For statistics. What it holds: runs, and chains by their first parcel. Either may be empty.
  template <typename OnRun, typename OnChain>
  void for_each(OnRun on_run, OnChain on_chain) const {
    for (const Gathering& gathering : gatherings_) on_run(gathering.run);
    for (const Mail& mail : mail_) on_chain(mail.chain.first());
  }

 private:
  // Longer chains need fewer atomic operations, and keep memory from its owner for longer.
  static constexpr size_t kChainWeight = 128 * kKiB;

  // A thread that frees a run's blocks is about to read those that follow, which another core wrote. Fetching from
  // nearer comes too late, and from further is often past the last that were written.
  static constexpr size_t kBytesAhead = 512;

  // Heaps that share a chain's place cut each other's chains short.
  static constexpr size_t kPlaceBits = 5;

  static constexpr size_t kUnit = kBlockAlignment / 2;  // the divider's own

  struct alignas(kBinBytes) Gathering {
    Run run;
    Divider divider{};
    uint16_t units = 0;    // that the run's word covers
    uint16_t carrier = 0;  // the units up to the block that started it, and will carry the parcel
    Heap* owner = nullptr;

    bool try_add(uintptr_t block) {
      if ((block - run.base) / kUnit >= units) return false;
      const auto [index, is_exact] = divider.divide(block - run.base);
      const uint64_t blocks = run.blocks | bit(index % kWordBits);
      if (!is_exact || blocks == run.blocks) return false;
      run.blocks = blocks;
      return true;
    }
  };
  static_assert(sizeof(Gathering) == kBinBytes && kMostSlabGranules * kGranule / kUnit <= UINT16_MAX);

  // Ends the class's gathering. Its parcel joins the chain for its heap, or starts one in another heap's place.
  Mail* pack(SizeClass size_class) {
    if (gatherings_[index_of(size_class)].owner == nullptr) return nullptr;
    const Gathering gathering = std::exchange(gatherings_[index_of(size_class)], {});
    const Parcel parcel{gathering.run.base + gathering.carrier * kUnit, gathering.run.blocks};
    if (!parcel.is_single()) make_routes_careful({gathering.run.base, gathering.units * kUnit});

    Mail& mail = mail_[(address_of(gathering.owner) * kGoldenRatio) >> (kWordBits - kPlaceBits)];
    const bool displaces = mail.owner != nullptr && mail.owner != gathering.owner;
    if (displaces) displaced_ = std::exchange(mail, {});
    mail.owner = gathering.owner;
    mail.chain.add(parcel, shape_of(size_class).block_bytes);
    if (displaces) return &displaced_;
    return mail.chain.freight().weight >= kChainWeight ? &mail : nullptr;
  }

  bool in_use_ = false;
  Mail displaced_;
  std::array<Mail, bit(kPlaceBits)> mail_{};
  std::array<Gathering, kClasses> gatherings_{};
};

}  // namespace arena

// A site is a stack from which sampled blocks were allocated, with their totals. Sites are only ever added, and without
// a lock, so a signal handler, the child of a fork or arena-profile can read them at any moment. A change to Site or
// Ledger needs a new stats::Record::kVersion.
#pragma once

#include <span>

#include "base/bits.hpp"
#include "os/atomic.hpp"
#include "profile/format.hpp"

namespace arena::profile {

// A sample stands for a fraction of blocks, so their counts are in units of 1 / kWholeBlock.
inline constexpr uint64_t kWholeBlock = 256;

// The counts are relaxed: each is right by itself.
struct Site {
  Atomic<uint64_t> total_blocks{0};
  Atomic<uint64_t> total_bytes{0};
  Atomic<uint64_t> live_blocks{0};
  Atomic<uint64_t> live_bytes{0};
  Atomic<uint64_t> saved_bytes{0};  // these two are growth.cpp's
  Atomic<uint64_t> saved_for_peak{0};

  // The rest are constant. `depth` return addresses follow the record.
  Site* same_bucket = nullptr;
  const Site* older = nullptr;
  size_t depth = 0;

  [[nodiscard]] std::span<const uintptr_t> stack() const {
    return {reinterpret_cast<const uintptr_t*>(this + 1), depth};
  }

  // As in a profile. `peak` is the ledger's; growth.cpp says how a site knows its share of that.
  [[nodiscard]] std::array<uint64_t, kValueCount> values(uint64_t peak) const {
    const auto whole = [](const Atomic<uint64_t>& blocks) {
      return (blocks.load(kRelaxed) + kWholeBlock / 2) / kWholeBlock;
    };
    return {whole(total_blocks), total_bytes.load(kRelaxed), whole(live_blocks), live_bytes.load(kRelaxed),
            (saved_for_peak.load(kRelaxed) == peak ? saved_bytes : live_bytes).load(kRelaxed)};
  }
};

// With the allocator's own few. Each costs the unwinder a few hundred instructions.
inline constexpr size_t kMostFrames = 64;

// All that a reader of the profile starts from, inside the process or outside.
struct Ledger {
  Atomic<const Site*> newest{nullptr};  // stored with release, to pair with a reader's acquire
  Atomic<uint64_t> peak{0};             // it only rises, so its value also tells one peak from another
  Relaxed<size_t> rate;                 // in force; 0 while the profile is off
  Relaxed<uint64_t> armed_at;           // in nanoseconds since 1970
};

inline constinit Ledger ledger;

// Puts a new record at the start of a list that is only ever added to. `link` is the record's own.
template <typename Pointer>
void push(Atomic<Pointer>& head, std::type_identity_t<Pointer> record, Pointer& link) {
  link = head.load(kAcquire);
  while (!head.compare_exchange_weak(link, record, kAcquireRelease, kAcquire)) {
  }
}

// Once. False if memory ran out.
bool prepare_sites();

// Null if memory ran out.
Site* site_of(std::span<const uintptr_t> stack);

}  // namespace arena::profile

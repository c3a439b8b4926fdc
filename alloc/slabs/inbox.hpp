// Where other threads leave parcels for a heap. Any thread adds a whole chain with one atomic operation, and the heap's
// holder takes everything with another. Since nobody takes a single parcel, there is no ABA problem.
#pragma once

#include <optional>

#include "slabs/parcel.hpp"

namespace arena {

class alignas(kCacheLine) Inbox {
 public:
  static constexpr uint64_t kUnit = 256;  // in which waiting bytes are counted; the count wraps at 16 MiB

  // The bytes that now wait, roughly; nothing if the inbox is closed, and the chain is then still the caller's.
  std::optional<size_t> add(const Chain& chain) {
    // Acquire pairs with the release in close(): who finds the inbox closed also finds its slabs' new owner.
    uint64_t state = state_.load(kAcquire);
    while (state != kClosed) {
      if (parcel_in(state) == chain.first()) stop_double_free(chain.first());
      chain.lead_to(parcel_in(state));
      const uint64_t units = ((state >> os::kAddressBits) + divide_up(chain.bytes(), kUnit)) & kMostUnits;
      // Release pairs with the acquire in take() and close(), which then see the parcels and the last use of the
      // blocks.
      if (state_.compare_exchange_weak(state, (units << os::kAddressBits) | chain.first(), kAcquireRelease, kAcquire)) {
        return units * kUnit;
      }
    }
    chain.lead_to(0);
    return std::nullopt;
  }

  [[nodiscard]] bool empty() const { return state_.load(kRelaxed) <= kClosed; }

  // The rest are for the heap's holder. These two give the first parcel of all that waited, or 0.
  uintptr_t take() { return empty() ? 0 : parcel_in(state_.exchange(0, kAcquire)); }
  uintptr_t close() { return parcel_in(state_.exchange(kClosed, kAcquireRelease)); }

  // The inbox is closed or new.
  void open() { state_.store(0, kRelaxed); }

 private:
  static constexpr uint64_t kClosed = 1;
  static constexpr uint64_t kMostUnits = bit(kWordBits - os::kAddressBits) - 1;

  static uintptr_t parcel_in(uint64_t state) { return state & (bit(os::kAddressBits) - kBlockAlignment); }

  // The first parcel's address, and above it the count of waiting bytes in units.
  Atomic<uint64_t> state_{0};
};

}  // namespace arena

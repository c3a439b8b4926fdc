// Free spans sorted by size, so that a close fit is found in constant time.
#pragma once

#include "base/list.hpp"
#include "spans/span.hpp"

namespace arena {

class SpanBins {
 public:
  void insert(Span& span) {
    const size_t bin = bin_of(span.range.bytes);
    lists_[bin].push_front(span);  // the newest is the likeliest to be in the cache
    filled_[bin / kWordBits] |= bit(bin % kWordBits);
  }

  void remove(Span& span) {
    const size_t bin = bin_of(span.range.bytes);
    lists_[bin].remove(span);
    if (lists_[bin].empty()) filled_[bin / kWordBits] &= ~bit(bin % kWordBits);
  }

  // A span of at least `bytes`, or null.
  [[nodiscard]] Span* fitting(size_t bytes) const {
    // The request's own bin also holds spans that are too small, so only its first few get a look.
    const size_t bin = bin_of(bytes);
    Span* span = lists_[bin].front();
    for (int looks = 0; span != nullptr && looks < kMostLooks; ++looks, span = lists_[bin].after(*span)) {
      if (span->range.bytes >= bytes) return span;
    }
    for (size_t first = bin + 1; first < kBins; first = align_down(first, kWordBits) + kWordBits) {
      const uint64_t filled = filled_[first / kWordBits] >> (first % kWordBits);
      if (filled != 0) return lists_[first + lowest_bit(filled)].front();
    }
    return nullptr;
  }

  // A span from the bin of the largest, or null.
  [[nodiscard]] Span* largest() const {
    for (size_t word = filled_.size(); word-- > 0;) {
      if (filled_[word] != 0) return lists_[word * kWordBits + highest_bit(filled_[word])].front();
    }
    return nullptr;
  }

  // Calls `visit` for each span, from the bin of the largest on, while it returns true.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (size_t bin = kBins; bin-- > 0;) {
      const List<Span>& list = lists_[bin];
      for (Span* span = list.front(); span != nullptr; span = list.after(*span)) {
        if (!visit(*span)) return;
      }
    }
  }

 private:
  static constexpr size_t kStepBits = 3;  // 8 bins to a doubling
  static constexpr size_t kBins = 5 * kWordBits;
  static constexpr int kMostLooks = 8;

  // Like a small float: up to 16 granules a bin for each size, then an exponent and three bits.
  static constexpr size_t bin_of(size_t bytes) {
    const size_t granules = bytes / kGranule;
    const size_t shift = highest_bit(granules | bit(kStepBits)) - kStepBits;
    return (shift << kStepBits) + (granules >> shift);
  }

  std::array<uint64_t, kBins / kWordBits> filled_{};
  std::array<List<Span>, kBins> lists_{};
};

}  // namespace arena

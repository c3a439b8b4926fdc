// Free spans sorted by size, so that a close fit is found in constant time.
#pragma once

#include "base/list.hpp"
#include "spans/span.hpp"

namespace arena {

class SpanLists {
 public:
  void insert(Span& span) {
    const size_t index = list_for(span.range.bytes);
    lists_[index].push_front(span);  // the newest is the likeliest to be in the cache
    filled_[index / kWordBits] |= bit(index % kWordBits);
  }

  void remove(Span& span) {
    const size_t index = list_for(span.range.bytes);
    lists_[index].remove(span);
    if (lists_[index].empty()) filled_[index / kWordBits] &= ~bit(index % kWordBits);
  }

  // A span that holds `bytes` at a multiple of `alignment`, or null.
  [[nodiscard]] Span* fitting(size_t bytes, size_t alignment) const {
    // The lists from that of `bytes` to that of `enough` also hold spans that do not fit, so only a few get a look.
    const size_t enough = bytes + alignment - kGranule;
    for (size_t index = first_filled(list_for(bytes)); index < kLists; index = first_filled(index + 1)) {
      Span* span = lists_[index].front();
      if (index > list_for(enough)) return span;
      for (int looks = 0; span != nullptr && looks < kMostLooks; ++looks, span = lists_[index].after(*span)) {
        if (align_up(span->range.start, alignment) + bytes <= span->range.end()) return span;
      }
    }
    return nullptr;
  }

  // One of the largest, within an eighth, or null.
  [[nodiscard]] Span* largest() const {
    for (size_t word = filled_.size(); word-- > 0;) {
      if (filled_[word] != 0) return lists_[word * kWordBits + highest_bit(filled_[word])].front();
    }
    return nullptr;
  }

 private:
  static constexpr size_t kStepBits = 3;  // 8 lists to a doubling
  static constexpr size_t kLists = 5 * kWordBits;
  static constexpr int kMostLooks = 8;

  // Like a small float: up to 16 granules a list for each size, then an exponent and three bits.
  static constexpr size_t list_for(size_t bytes) {
    const size_t granules = bytes / kGranule;
    const size_t shift = highest_bit(granules | bit(kStepBits)) - kStepBits;
    return (shift << kStepBits) + (granules >> shift);
  }

  [[nodiscard]] size_t first_filled(size_t from) const {
    for (; from < kLists; from = align_down(from, kWordBits) + kWordBits) {
      const uint64_t filled = filled_[from / kWordBits] >> (from % kWordBits);
      if (filled != 0) return from + lowest_bit(filled);
    }
    return kLists;
  }

  std::array<uint64_t, kLists / kWordBits> filled_{};
  std::array<List<Span>, kLists> lists_{};
};

}  // namespace arena

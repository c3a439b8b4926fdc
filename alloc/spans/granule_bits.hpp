// What we know of each granule's pages. Kept by address, it lets spans split and merge without losing any of it.
// Ranges are whole granules that the page map covers. A granule's bits change under its shard's lock, or by whoever
// has its span in hand; they are relaxed, since that orders them. One word may hold the bits of several shards.
#pragma once

#include <algorithm>

#include "spans/page_map.hpp"

namespace arena::granule_bits {

enum Fact : uint8_t {
  kResident,  // free, and its pages may be in memory
  kWritten,   // may hold bytes that are not zero; left as it was while the granule is in use
  kHuge,      // the kernel was asked for huge pages here
};

// Calls `visit(word, bits of the word that lie in the range, address of the word's bit 0)` while it returns true.
template <typename Visit>
void for_each_word(Fact fact, Range range, Visit visit) {
  constexpr size_t kWordBytes = kWordBits * kGranule;
  for (uintptr_t start = range.start; start < range.end();) {
    const uintptr_t base = align_down(start, kWordBytes);
    const uintptr_t end = std::min(range.end(), base + kWordBytes);
    Atomic<uint64_t>& word = page_map::window_of(base)->bits[page_map::granule_index(base) / kWordBits][fact];
    if (!visit(word, bits_between((start - base) / kGranule, (end - base) / kGranule - 1), base)) return;
    start = end;
  }
}

inline void assign(Fact fact, Range range, bool value) {
  for_each_word(fact, range, [value](Atomic<uint64_t>& word, uint64_t bits, uintptr_t) {
    if ((word.load(kRelaxed) & bits) == (value ? bits : 0)) return true;  // an untouched table stays out of memory
    if (bits == ~uint64_t{0}) {
      word.store(value ? bits : 0, kRelaxed);
    } else {
      value ? word.fetch_or(bits, kRelaxed) : word.fetch_and(~bits, kRelaxed);
    }
    return true;
  });
}

inline void set(Fact fact, Range range) { assign(fact, range, true); }
inline void clear(Fact fact, Range range) { assign(fact, range, false); }

// The number of marked bytes.
inline size_t count(Fact fact, Range range) {
  size_t granules = 0;
  for_each_word(fact, range, [&](const Atomic<uint64_t>& word, uint64_t bits, uintptr_t) {
    granules += count_bits(word.load(kRelaxed) & bits);
    return true;
  });
  return granules * kGranule;
}

// The first granule whose fact is `value`, or the end of the range.
inline uintptr_t find(Fact fact, Range range, bool value) {
  uintptr_t found = range.end();
  for_each_word(fact, range, [&](const Atomic<uint64_t>& word, uint64_t bits, uintptr_t base) {
    const uint64_t matches = (value ? word.load(kRelaxed) : ~word.load(kRelaxed)) & bits;
    if (matches != 0) found = base + lowest_bit(matches) * kGranule;
    return matches == 0;
  });
  return found;
}

inline bool any(Fact fact, Range range) { return find(fact, range, true) != range.end(); }

// The first stretch of marked granules, or an empty range.
inline Range first_stretch(Fact fact, Range range) {
  const uintptr_t start = find(fact, range, true);
  return Range::between(start, find(fact, Range::between(start, range.end()), false));
}

}  // namespace arena::granule_bits

// What a free block holds in its first 16 bytes.
//
// On a list it holds the next block's address, and then a check: that address mixed with the block's own and a key. So
// a stray write is noticed before the link is followed. Addresses have 48 bits, so the top byte of every check is the
// key's. That is the block's mark, which it keeps in its slab too. free looks for the mark, and takes care only if it
// is there.
#pragma once

#include <bit>
#include <cstring>

#include "base/range.hpp"
#include "os/memory.hpp"

namespace arena::link {

// Its top bits are rare in pointers, integers, text and floating-point numbers.
inline constexpr uint64_t kKey = 0xf1ee'6c8e'9cf5'70b3;
inline constexpr size_t kCheckOffset = sizeof(uint64_t);

// The program may have used the block as any type, so only memcpy may touch it.
template <typename Word = uint64_t>
Word load(uintptr_t address) {
  Word word = 0;
  std::memcpy(&word, pointer_to(address), sizeof word);
  return word;
}

inline void store(uintptr_t address, uint64_t word) { std::memcpy(pointer_to(address), &word, sizeof word); }

inline void write(uintptr_t block, uintptr_t next) {
  store(block, next);
  store(block + kCheckOffset, next ^ block ^ kKey);
}

inline uintptr_t next_of(uintptr_t block) { return load(block); }

// A link is wiped whenever its block leaves a list, so this is true of no block that the program holds.
inline bool is_listed(uintptr_t block) { return (load(block) ^ load(block + kCheckOffset) ^ block) == kKey; }

// This may be true of a block that the program holds, by chance or left over. A wider mark would be so less often, but
// reading it would stall when the program has just written one of its bytes.
inline bool is_marked(uintptr_t block) {
  static_assert(std::endian::native == std::endian::little);
  return load<uint8_t>(block + kCheckOffset + 7) == kKey >> 56;
}

// The other bits differ from the key's, or a block that points to itself would look listed.
inline void mark(uintptr_t block) { store(block + kCheckOffset, kKey ^ (kGoldenRatio >> 16)); }

inline void wipe(uintptr_t block) { store(block + kCheckOffset, 0); }

}  // namespace arena::link

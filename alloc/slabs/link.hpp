// The link that a free block holds in its first 8 bytes, stored so that a stray write is noticed before it is followed.
//
// The next block's address is multiplied by an odd number, and the reader multiplies by its inverse. That spreads a
// change to any byte over the bits above it, and 20 bits of a block's address are known to be zero: a stray write
// passes once in 65,536 times at most. The block's own address is mixed in, so that a link copied from another block is
// wrong too.
#pragma once

#include <cstring>

#include "base/range.hpp"
#include "os/memory.hpp"
#include "os/report.hpp"

namespace arena::link {

inline constexpr uint64_t kFactor = 0x6c8e9cf5;  // fits an instruction
inline constexpr uint64_t kInverse = [] {
  uint64_t inverse = kFactor;
  for (int step = 0; step < 5; ++step) inverse *= 2 - kFactor * inverse;  // Newton's method doubles the right bits
  return inverse;
}();
static_assert(kFactor * kInverse == 1);

inline constexpr uint64_t kZeroBits = ~bits_between(4, os::kAddressBits - 1);

// The program may have used the block as any type, so only memcpy may touch it.
inline uint64_t load(uintptr_t address) {
  uint64_t word = 0;
  std::memcpy(&word, pointer_to(address), sizeof word);
  return word;
}

inline void store(uintptr_t address, uint64_t word) { std::memcpy(pointer_to(address), &word, sizeof word); }

// A reader must give the same `seal`, which lets the link vouch for other data.
inline void write(uintptr_t block, uintptr_t next, uint64_t seal = 0) { store(block, next * kFactor - block - seal); }

inline uintptr_t read(uintptr_t block, uint64_t seal) { return (load(block) + block + seal) * kInverse; }

inline bool is_intact(uintptr_t block, uint64_t seal = 0) { return (read(block, seal) & kZeroBits) == 0; }

// Reads the link and wipes it, so that a block that was linked twice is not followed twice.
inline uintptr_t consume(uintptr_t block, uint64_t seal = 0) {
  if (!is_intact(block, seal)) [[unlikely]] {
    stop_overwritten_list(block);
  }
  const uintptr_t next = read(block, seal);
  store(block, 0);
  return next;
}

}  // namespace arena::link

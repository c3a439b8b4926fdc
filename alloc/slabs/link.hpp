// The link that a free block holds in its first 8 bytes, stored so that a stray write is noticed before it is followed.
//
// An address has 48 bits, which leaves 16 for a seal that the reader knows. The block's own address is added, so that
// a link copied from another block is wrong as well. With an odd seal, so are zero and every aligned pointer.
#pragma once

#include <cstring>

#include "base/range.hpp"
#include "os/report.hpp"

namespace arena::link {

inline constexpr unsigned kSealBits = 16;
inline constexpr uint16_t kPlainSeal = 0xffa7;  // fits an instruction's signed byte

// The program may have used the block as any type, so only memcpy may touch it.
inline uint64_t load(uintptr_t address) {
  uint64_t word = 0;
  std::memcpy(&word, pointer_to(address), sizeof word);
  return word;
}

inline void store(uintptr_t address, uint64_t word) { std::memcpy(pointer_to(address), &word, sizeof word); }

inline void write(uintptr_t block, uintptr_t next, uint16_t seal = kPlainSeal) {
  store(block, (next << kSealBits) + block + seal);
}

// The next block's address above the seal. The empty asm has the compiler work this out once for both of its uses.
inline uint64_t unsealed(uintptr_t block) {
  uint64_t word = load(block) - block;
  asm("" : "+r"(word));
  return word;
}

inline bool is_intact(uintptr_t block, uint16_t seal = kPlainSeal) {
  return static_cast<uint16_t>(unsealed(block)) == seal;
}

// Reads the link and wipes it, so that a block that was linked twice is not followed twice.
inline uintptr_t consume(uintptr_t block, uint16_t seal = kPlainSeal) {
  if (!is_intact(block, seal)) [[unlikely]] {
    stop_overwritten_list(block);
  }
  const uint64_t word = unsealed(block);
  store(block, 0);
  return word >> kSealBits;
}

}  // namespace arena::link

// Alignment and bit masks.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace arena {

inline constexpr size_t kKiB = size_t{1} << 10;
inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kGiB = size_t{1} << 30;
inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kWordBits = 64;

// 2^64 over the golden ratio. Multiplying by it spreads a number over the high bits.
inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// Adds a word to a hash.
constexpr uint64_t mix(uint64_t hash, uint64_t word) { return (std::rotl(hash, 23) ^ word) * kGoldenRatio; }

// `alignment` is a power of two.
constexpr uintptr_t align_down(uintptr_t value, size_t alignment) { return value & ~(alignment - 1); }
constexpr uintptr_t align_up(uintptr_t value, size_t alignment) { return align_down(value + alignment - 1, alignment); }

constexpr size_t divide_up(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t subtract_or_zero(size_t value, size_t amount) { return value > amount ? value - amount : 0; }

constexpr uint64_t bit(size_t index) { return uint64_t{1} << index; }

// std::has_single_bit is a library call on baseline x86-64.
constexpr bool is_power_of_two(uint64_t value) { return (value ^ (value - 1)) > value - 1; }

// Bits `first` to `last`, both included.
constexpr uint64_t bits_between(size_t first, size_t last) {
  return (~uint64_t{0} << first) & (~uint64_t{0} >> (kWordBits - 1 - last));
}

// `word` is not zero.
constexpr size_t lowest_bit(uint64_t word) { return static_cast<unsigned>(__builtin_ctzll(word)); }
constexpr size_t highest_bit(uint64_t word) { return kWordBits - 1 - static_cast<unsigned>(__builtin_clzll(word)); }

// Calls `visit(first, count)` for each run of set bits.
template <typename Visit>
void for_each_run(uint64_t word, Visit visit) {
  while (word != 0) {
    const size_t first = lowest_bit(word);
    const auto count = static_cast<size_t>(std::countr_one(word >> first));
    word &= ~bits_between(first, first + count - 1);
    visit(first, count);
  }
}

// Sums bits in pairs, nibbles and bytes. std::popcount is a library call on baseline x86-64.
constexpr size_t count_bits(uint64_t word) {
  word -= (word >> 1) & 0x5555555555555555;
  word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333);
  return (((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56;
}

}  // namespace arena

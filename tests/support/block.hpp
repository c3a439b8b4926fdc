// Writing a block's contents and checking them later.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace support {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;
constexpr size_t kGiB = 1024 * kMiB;

// Hides a value from the compiler, which would otherwise warn of a misuse or optimise a call away.
template <typename T>
T opaque(T value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}

// The pattern depends on the tag and the position, so a shifted copy or another block's bytes do not pass for it.
void fill(void* block, size_t size, uint64_t tag);
bool holds(const void* block, size_t size, uint64_t tag);

bool is_zero(const void* block, size_t size);
bool is_aligned(const void* block, size_t alignment);

// Sizes from 1 to `limit`: every small one, and those on and around each quarter step between powers of two.
std::vector<size_t> sizes_up_to(size_t limit);

// Allocates, checks and frees blocks from 1 byte to a few hundred KiB. False if one was refused or changed.
bool heap_works();

}  // namespace support

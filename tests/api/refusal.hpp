// Requests that no allocator can meet.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "support/block.hpp"

// The call returns NULL and sets errno to `error`.
#define EXPECT_REFUSED(call, error) EXPECT_EQ((errno = 0, ::support::errno_if_null(call)), (error))

namespace support {

inline int errno_if_null(const void* result) { return result == nullptr ? errno : 0; }

// Sizes that wrap around when rounded up to a block, a page or a huge page; that pass PTRDIFF_MAX; and that pass only
// the address space.
inline constexpr std::array kImpossibleSizes{SIZE_MAX,         SIZE_MAX - 15, SIZE_MAX - 4096, SIZE_MAX - 2 * kMiB,
                                             SIZE_MAX / 2 + 1, SIZE_MAX / 2,  size_t{1} << 60};

// Each wraps around to a size that would be easy to meet.
inline constexpr std::array<std::pair<size_t, size_t>, 4> kOverflowingProducts{
    {{SIZE_MAX / 2 + 2, 2}, {2, SIZE_MAX / 2 + 2}, {size_t{1} << 32, size_t{1} << 32}, {SIZE_MAX, SIZE_MAX}}};

inline bool kernel_would_map(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED && munmap(pages, size) == 0;
}

}  // namespace support

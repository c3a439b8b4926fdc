// The only tests of this suite that do not run on glibc's malloc. Each says why.
#include <gtest/gtest.h>

#include <cstdlib>
#include <new>

#include "api/refusal.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"

extern "C" {
[[gnu::weak]] void free_sized(void* block, size_t size) noexcept;
[[gnu::weak]] void free_aligned_sized(void* block, size_t alignment, size_t size) noexcept;
}

namespace support {
namespace {

// C23's functions, which glibc 2.36 lacks.
TEST(BeyondGlibc, SizedFreeTakesTheSizeThatWasAskedFor) {
  free_sized(nullptr, 0);
  free_aligned_sized(nullptr, 64, 0);
  for (const size_t size : sizes_up_to(2 * kMiB)) {
    free_sized(malloc(size), size);
    free_sized(calloc(size, 2), 2 * size);
    free_sized(realloc(malloc(size + size / 4), size), size);
    free_aligned_sized(aligned_alloc(256, size), 256, size);
    ASSERT_TRUE(heap_works()) << size;
  }

  const size_t before = address_space_bytes();
  for (int round = 0; round < 1000; ++round) {
    free_sized(malloc(kMiB), kMiB);
    free_aligned_sized(aligned_alloc(256, kMiB), 256, kMiB);
  }
  EXPECT_LT(address_space_bytes(), before + 500 * kMiB);
}

// C17 demands it; glibc 2.36 rounds the alignment up.
TEST(BeyondGlibc, AlignedAllocRefusesAnAlignmentThatIsNoPowerOfTwo) {
  for (const size_t alignment : {0, 3, 24, 5000}) EXPECT_REFUSED(aligned_alloc(opaque(alignment), 48), EINVAL);
}

// posix_memalign(3) says so; glibc sets ENOMEM.
TEST(BeyondGlibc, PosixMemalignLeavesErrnoAlone) {
  void* block = nullptr;
  for (const size_t size : kImpossibleSizes) {
    errno = EDOM;
    EXPECT_EQ(posix_memalign(&block, 64, size), ENOMEM);
    EXPECT_EQ(errno, EDOM);
  }
}

// libstdc++ 12 rounds the size up to the alignment, wraps around, and returns a tiny block.
TEST(BeyondGlibc, AlignedNewOfTheLargestSizeThrows) {
  EXPECT_THROW(opaque(operator new (opaque(SIZE_MAX), std::align_val_t{64})), std::bad_alloc);
}

}  // namespace
}  // namespace support

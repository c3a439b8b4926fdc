#include "slabs/size_classes.hpp"

#include <gtest/gtest.h>

#include "slabs/slab.hpp"

namespace arena {
namespace {

TEST(SizeClasses, EverySizeGetsTheTightestClassAndWastesAnEighthAtMost) {
  for (size_t size = 1; size <= kLargestInSlab; ++size) {
    const size_t index = index_of(class_of(size));
    const size_t bytes = shape_of(class_of(size)).block_bytes;
    ASSERT_TRUE(bytes >= size && bytes % kBlockAlignment == 0) << size;
    ASSERT_TRUE(index == 0 || shape_of(static_cast<SizeClass>(index - 1)).block_bytes < size) << size;
    ASSERT_LT(bytes - size, std::max(kBlockAlignment, size / 8 + 1)) << size;
  }
}

TEST(SizeClasses, AnAlignedRequestGetsAClassWhoseBlocksAreAllAligned) {
  for (size_t alignment = kBlockAlignment; alignment <= kLargestInSlab; alignment *= 2) {
    for (size_t size = 0; size <= kLargestInSlab; size += 15) {
      const SizeClass size_class = class_for(size, alignment).value();
      const ClassShape& shape = shape_of(size_class);
      const size_t first = size_classes::has_twin(index_of(size_class)) ? kCacheLine : Slab::alignment_for(size_class);
      ASSERT_TRUE(shape.block_bytes >= size && shape.stride % alignment == 0 && first % alignment == 0)
          << size << " at " << alignment;
    }
  }
  EXPECT_FALSE(class_for(1, 2 * kLargestInSlab));
  EXPECT_FALSE(class_for(kLargestInSlab + 1, 1));
}

}  // namespace
}  // namespace arena

#include "slabs/size_classes.hpp"

#include <gtest/gtest.h>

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
  for (size_t alignment = kBlockAlignment; alignment <= kGranule; alignment *= 2) {
    for (size_t size = 0; size <= kLargestInSlab; size += 15) {
      const size_t bytes = shape_of(class_for(size, alignment).value()).block_bytes;
      ASSERT_TRUE(bytes >= size && bytes % alignment == 0) << size << " at " << alignment;
    }
  }
  EXPECT_FALSE(class_for(1, 2 * kGranule));
  EXPECT_FALSE(class_for(kLargestInSlab + 1, 1));
}

TEST(SizeClasses, TheDividerIsRightWhereverABlockCouldStart) {
  for_each_class([](SizeClass size_class) {
    const ClassShape& shape = shape_of(size_class);
    size_t wrong = 0;
    for (size_t offset = 0; offset <= shape.granules * kGranule - kBlockAlignment; ++offset) {
      const auto [index, is_exact] = shape.divider.divide(offset);
      wrong += index != offset / shape.block_bytes || is_exact != (offset % shape.block_bytes == 0) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0U) << shape.block_bytes;
    EXPECT_EQ(shape.index_at(shape.granules * kGranule), shape.granules * kGranule / shape.block_bytes);
  });
}

}  // namespace
}  // namespace arena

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

TEST(SizeClasses, TheDividerIsRightWhereverABlockCouldStart) {
  for_each_class([](SizeClass size_class) {
    const ClassShape& shape = shape_of(size_class);
    size_t wrong = 0;
    for (size_t offset = 0; offset <= kMostSlabGranules * kGranule; offset += kBlockAlignment) {
      const auto [index, is_exact] = shape.divider.divide(offset);
      wrong += index != offset / shape.stride || is_exact != (offset % shape.stride == 0) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0U) << shape.block_bytes;
    EXPECT_EQ(shape.index_at(shape.granules * kGranule), shape.granules * kGranule / shape.stride);
  });
}

TEST(SizeClasses, ARouteLeadsBackToItsClassWhateverItsTag) {
  for_each_class([](SizeClass size_class) {
    EXPECT_EQ(class_on(5 * kTagStep + bin_offset(size_class)), size_class);
    EXPECT_EQ(class_on(kTagStep + kCareful + bin_offset(size_class)), size_class);
  });
  for (size_t size = 1; size <= kLargestSmall; ++size) ASSERT_EQ(small_bin_offset(size), bin_offset(class_of(size)));
}

}  // namespace
}  // namespace arena

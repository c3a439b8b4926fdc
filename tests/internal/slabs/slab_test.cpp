#include "slabs/slab.hpp"

#include <random>

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

Slab& make_slab(SizeClass size_class, size_t granules) { return *Slab::make(size_class, granules, 0, 0).slab; }

// A slab of each class, in each of its sizes.
template <typename Visit>
void for_each_shape_of_slab(Visit visit) {
  for_each_class([&](SizeClass size_class) {
    for (const size_t granules : {shape_of(size_class).starter_granules, shape_of(size_class).granules}) {
      Slab& slab = make_slab(size_class, granules);
      SCOPED_TRACE(testing::Message() << "class " << index_of(size_class) << " in " << granules << " granules");
      visit(slab);
      slab.dissolve();
    }
  });
}

// Those of the addresses for which flag_at() departs from a division.
size_t count_wrong_answers(const Slab& slab, Range addresses, size_t step) {
  const size_t stride = slab.shape().stride;
  size_t wrong = 0;
  for (size_t done = 0; done < addresses.bytes; done += step) {
    const size_t offset = addresses.start + done - slab.start;
    const bool is_start = offset % stride == 0 && offset / stride < slab.blocks;
    if (slab.flag_at(addresses.start + done) != (is_start ? slab.flags + offset / stride : nullptr)) ++wrong;
  }
  return wrong;
}

TEST_ON(small_pages, Slab, HasAFlagForExactlyTheStartsOfItsBlocks) {
  for_each_shape_of_slab([](const Slab& slab) {
    const Range range = slab.span().range;
    EXPECT_TRUE(slab.start >= range.start && slab.block_at(slab.blocks) <= range.end());
    EXPECT_EQ(count_wrong_answers(slab, range, kBlockAlignment), 0U);
    size_t wrong = 0;
    for (size_t index = 0; index <= slab.blocks; ++index) {
      wrong += count_wrong_answers(slab, {slab.block_at(index) - kBlockAlignment, 2 * kBlockAlignment}, 1);
    }
    EXPECT_EQ(wrong, 0U);
  });
}

// A stale entry of the page map can lead any address that can be mapped to any slab.
TEST_ON(small_pages, Slab, HasNoFlagForAnAddressOutsideIt) {
  std::mt19937_64 random(1);
  for_each_shape_of_slab([&](const Slab& slab) {
    const size_t stride = slab.shape().stride;
    size_t wrong = count_wrong_answers(slab, {slab.start - kMostBlocks * stride, 3 * kMostBlocks * stride}, stride);
    for (size_t bits = 0; bits < os::kAddressBits; ++bits) {
      const size_t far = random() % bit(bits);
      for (const size_t distance : {bit(bits), bit(bits) - 1, far, far / stride * stride}) {
        wrong += count_wrong_answers(slab, {slab.start + distance, 1}, 1);
        wrong += count_wrong_answers(slab, {slab.start - distance, 1}, 1);
      }
    }
    EXPECT_EQ(wrong, 0U);
    EXPECT_EQ(slab.flag_at(0), nullptr);
  });
}

TEST_ON(small_pages, Slab, HasNoFlagOnceItsSpanHasAnotherUse) {
  Slab& slab = make_slab(class_of(64), 1);
  const uintptr_t block = slab.start;
  ASSERT_NE(slab.flag_at(block), nullptr);
  slab.dissolve();
  EXPECT_EQ(slab.flag_at(block), nullptr);
  Span& large = *large::allocate(0, 100 * kKiB, kBlockAlignment, Fill::kAnything).span;
  EXPECT_EQ(Slab::of(large).flag_at(large.first_block()), nullptr);
}

TEST_ON(every_page_size, Slab, StartsWithEveryBlockFreeAndNoFreePaddingWhateverItsFlagsHeldBefore) {
  for_each_shape_of_slab([](const Slab& slab) {
    EXPECT_EQ(count_free(slab.flags, slab.groups()), slab.blocks);
    for (size_t i = 0; i < slab.groups() * kGroup; ++i) slab.flags[i] = State::kFree;
  });
}

TEST_ON(small_pages, Slab, StopsAtAFreeBlockAtAnInteriorAndInItsUnusedEnd) {
  const Slab& slab = make_slab(class_of(1008), 1);
  ASSERT_LT(slab.block_at(slab.blocks), slab.span().range.end());
  for (const State state : {State::kFresh, State::kFree, State::kCached}) {
    slab.flags[1] = state;
    EXPECT_DEATH(static_cast<void>(slab.live_flag(slab.block_at(1))), "double free");
  }
  slab.flags[1] = State::kLive;
  EXPECT_EQ(&slab.live_flag(slab.block_at(1)), &slab.flags[1]);
  EXPECT_DEATH(static_cast<void>(slab.live_flag(slab.block_at(1) + kBlockAlignment)), "interior");
  EXPECT_DEATH(static_cast<void>(slab.live_flag(slab.block_at(slab.blocks))), "not ours");
}

TEST_ON(small_pages, Slab, ItsFreePagesAreExactlyThoseUnderNoUsedBlock) {
  std::mt19937 random(1);
  for_each_shape_of_slab([&](const Slab& slab) {
    const Range range = slab.span().range;
    uint64_t expected = bits_between(0, range.bytes / kPageUnit - 1);
    for (int used = 0; used < 8; ++used) {
      ASSERT_EQ(slab.free_pages(), expected);
      const size_t index = random() % slab.blocks;
      const size_t offset = slab.block_at(index) - range.start;
      slab.flags[index] = used % 2 == 0 ? State::kLive : State::kCached;
      expected &= ~bits_between(offset / kPageUnit, (offset + slab.shape().block_bytes - 1) / kPageUnit);
    }
  });
}

}  // namespace
}  // namespace arena

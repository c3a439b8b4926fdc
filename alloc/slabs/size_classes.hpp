// Size classes, and the slab that each is cut from.
//
// Up to 1 KiB there is a class every 16 bytes, so a block is as tight as glibc's and has no header. From there to
// 64 KiB each doubling has 8 classes, which wastes 12.5% at most and 6% on average.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "spans/span.hpp"

namespace arena {

inline constexpr size_t kBlockAlignment = 16;
inline constexpr size_t kLargestSmall = kKiB;
inline constexpr size_t kLargestInSlab = 64 * kKiB;

inline constexpr size_t kSmallClasses = kLargestSmall / kBlockAlignment;
inline constexpr size_t kStepBits = 3;
inline constexpr size_t kClasses = kSmallClasses + (highest_bit(kLargestInSlab / kLargestSmall) << kStepBits);

inline constexpr size_t kMostBlocks = 1024;  // in a slab: the bits of its bitmap
inline constexpr size_t kMostSlabGranules = 8;

enum class SizeClass : uint8_t {};

constexpr size_t index_of(SizeClass size_class) { return static_cast<size_t>(size_class); }

// `size` is at most kLargestInSlab.
constexpr SizeClass class_of(size_t size) {
  const size_t last = size - (size != 0 ? 1 : 0);
  if (last < kLargestSmall) return static_cast<SizeClass>(last / kBlockAlignment);
  const size_t doubling = highest_bit(last);
  const size_t step = (last >> (doubling - kStepBits)) - bit(kStepBits);
  return static_cast<SizeClass>(kSmallClasses + ((doubling - highest_bit(kLargestSmall)) << kStepBits) + step);
}

// The class for an aligned block, or none if it needs a span. A size that is a multiple of a power of two has a class
// that is one as well, and slabs start on a granule.
constexpr std::optional<SizeClass> class_for(size_t size, size_t alignment) {
  if (size > kLargestInSlab || alignment > kGranule) return std::nullopt;
  return class_of(align_up(std::max<size_t>(size, 1), alignment));
}

// Divides an offset in a slab by the size of its blocks, with one multiplication.
struct Divider {
  struct Quotient {
    size_t index;
    bool is_exact;
  };

  uint32_t reciprocal;  // 2^32 / the size, rounded up

  [[nodiscard]] constexpr Quotient divide(size_t offset) const {
    const uint64_t product = offset * reciprocal;
    return {product >> 32, static_cast<uint32_t>(product) < reciprocal};
  }
};

struct ClassShape {
  uint32_t block_bytes;
  Divider divider;
  uint16_t starter_granules;  // in the first few slabs that a heap has of the class
  uint16_t granules;          // in the others
  uint32_t cached;            // the most that a bin's list holds

  [[nodiscard]] constexpr size_t index_at(size_t offset) const { return divider.divide(offset).index; }
};

namespace size_classes {

// Longer lists keep more calls on the fast path, and more memory out of other classes' reach.
inline constexpr size_t kCachedBytes = 32 * kKiB;
inline constexpr size_t kMostCached = 128;
inline constexpr size_t kLeastCached = 2;

// Smaller slabs empty sooner; larger ones need fewer records and fewer trips to the spans.
inline constexpr size_t kUsualGranules = 4;

constexpr size_t block_bytes(size_t index) {
  if (index < kSmallClasses) return (index + 1) * kBlockAlignment;
  const size_t base = kLargestSmall << ((index - kSmallClasses) >> kStepBits);
  return base + ((index - kSmallClasses) % bit(kStepBits) + 1) * (base >> kStepBits);
}

// The usual size if the bitmap allows it and at most 1/64 is left over, else the size that leaves the least.
constexpr size_t slab_granules(size_t bytes) {
  size_t best = std::min(kUsualGranules, bytes * kMostBlocks / kGranule);
  const auto waste = [bytes](size_t granules) { return granules * kGranule % bytes / granules; };
  for (size_t granules = best + 1; granules <= kMostSlabGranules && waste(best) > kGranule / 64; ++granules) {
    if (waste(granules) < waste(best)) best = granules;
  }
  return best;
}

// The smallest size of which at most 1/8 is left over.
constexpr size_t starter_granules(size_t bytes) {
  size_t granules = 1;
  while (granules < slab_granules(bytes) && granules * kGranule % bytes > granules * kGranule / 8) ++granules;
  return granules;
}

inline constexpr auto kShapes = [] {
  std::array<ClassShape, kClasses> shapes{};
  for (size_t index = 0; index < kClasses; ++index) {
    const size_t bytes = block_bytes(index);
    shapes[index] = {static_cast<uint32_t>(bytes),
                     {static_cast<uint32_t>(divide_up(bit(32), bytes))},
                     static_cast<uint16_t>(starter_granules(bytes)),
                     static_cast<uint16_t>(slab_granules(bytes)),
                     static_cast<uint32_t>(std::clamp(kCachedBytes / bytes, kLeastCached, kMostCached))};
  }
  return shapes;
}();

static_assert(kShapes.back().block_bytes == kLargestInSlab);
static_assert(std::ranges::all_of(kShapes, [](const ClassShape& shape) {
  return shape.starter_granules * kGranule >= shape.block_bytes &&
         shape.index_at(shape.granules * kGranule) <= kMostBlocks &&
         kShapes[index_of(class_of(shape.block_bytes))].block_bytes == shape.block_bytes;
}));

}  // namespace size_classes

constexpr const ClassShape& shape_of(SizeClass size_class) { return size_classes::kShapes[index_of(size_class)]; }

template <typename Visit>
void for_each_class(Visit visit) {
  for (size_t index = 0; index < kClasses; ++index) visit(static_cast<SizeClass>(index));
}

}  // namespace arena

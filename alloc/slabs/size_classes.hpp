// Size classes, and the slab that each is cut from.
//
// Up to 1 KiB there is a class every 16 bytes, so a block is as tight as glibc's and has no header. From there to
// 64 KiB each doubling has 8 classes, which wastes 12.5% at most and 6% on average.
//
// Blocks whose size is a multiple of 1 KiB would start at the same few offsets in their pages, and arrays that are
// walked in step would evict each other from the cache. So such blocks lie one cache line further apart than their
// size. That spoils their alignment, and each class over 1 KiB therefore has a twin, without the gap, for aligned
// blocks.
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
inline constexpr size_t kTwins = highest_bit(kLargestInSlab / kLargestSmall) << kStepBits;
inline constexpr size_t kSizes = kSmallClasses + kTwins;
inline constexpr size_t kClasses = kSizes + kTwins;

inline constexpr size_t kMostBlocks = 1024;  // in a slab
inline constexpr size_t kMostSlabGranules = 16;

enum class SizeClass : uint8_t {};

constexpr size_t index_of(SizeClass size_class) { return static_cast<size_t>(size_class); }
constexpr bool is_small(SizeClass size_class) { return index_of(size_class) < kSmallClasses; }

// The classes over kLargestSmall, in the finest of their steps. Finding a size's highest bit is slow on some
// processors.
inline constexpr size_t kFinestStep = kLargestSmall >> kStepBits;
inline constexpr auto kClassAtStep = [] {
  std::array<SizeClass, kLargestInSlab / kFinestStep> classes{};
  for (size_t bytes = kLargestSmall; bytes < kLargestInSlab; bytes += kFinestStep) {
    const size_t doubling = highest_bit(bytes / kLargestSmall);
    const size_t step = (bytes / kFinestStep >> doubling) - bit(kStepBits);
    classes[bytes / kFinestStep] = static_cast<SizeClass>(kSmallClasses + (doubling << kStepBits) + step);
  }
  return classes;
}();

// `size` is at most kLargestInSlab.
constexpr SizeClass class_of(size_t size) {
  if (size > kLargestSmall) return kClassAtStep[(size - 1) / kFinestStep];
  return static_cast<SizeClass>(size == 0 ? 0 : (size - 1) / kBlockAlignment);
}

// The class for an aligned block, or none if it needs a span. A size that is a multiple of a power of two has a class
// that is one as well.
constexpr std::optional<SizeClass> class_for(size_t size, size_t alignment) {
  if (size > kLargestInSlab || alignment > kLargestInSlab) return std::nullopt;
  const size_t bytes = align_up(std::max<size_t>(size, 1), alignment);
  const bool needs_twin = alignment > kCacheLine && bytes > kLargestSmall;
  return static_cast<SizeClass>(index_of(class_of(bytes)) + (needs_twin ? kTwins : 0));
}

struct ClassShape {
  uint32_t block_bytes;
  uint32_t stride;           // from one block to the next
  uint8_t starter_granules;  // in the first few slabs that a heap has of the class
  uint8_t granules;          // in the others, the usual ones
  uint16_t blocks;           // in a usual slab
};

namespace size_classes {

// Smaller slabs empty sooner; larger ones need fewer records and fewer trips to the spans.
inline constexpr size_t kUsualGranules = 4;

constexpr size_t block_bytes(size_t index) {
  if (index < kSmallClasses) return (index + 1) * kBlockAlignment;
  const size_t step = (index - kSmallClasses) % kTwins;
  const size_t base = kLargestSmall << (step >> kStepBits);
  return base + (step % bit(kStepBits) + 1) * (base >> kStepBits);
}

// Blocks of a class with a twin need no more alignment than a cache line.
constexpr bool has_twin(size_t index) { return index >= kSmallClasses && index < kSizes; }

// The usual size, or room for four blocks, if at most 1/64 is then left over. Else the size that leaves the least.
constexpr size_t slab_granules(size_t stride) {
  size_t best = std::clamp(4 * stride / kGranule, kUsualGranules, kMostSlabGranules - 3);
  best = std::min(best, stride * kMostBlocks / kGranule);
  const auto waste = [stride](size_t granules) { return granules * kGranule % stride / granules; };
  for (size_t granules = best + 1; granules <= kMostSlabGranules && waste(best) > kGranule / 64; ++granules) {
    if (waste(granules) < waste(best)) best = granules;
  }
  return best;
}

// The smallest size of which at most a quarter is left over. That end is never touched.
constexpr size_t starter_granules(size_t stride) {
  size_t granules = 1;
  while (granules < slab_granules(stride) && granules * kGranule % stride > granules * kGranule / 4) ++granules;
  return granules;
}

inline constexpr auto kShapes = [] {
  std::array<ClassShape, kClasses> shapes{};
  for (size_t index = 0; index < kClasses; ++index) {
    const size_t bytes = block_bytes(index);
    const size_t stride = bytes + (has_twin(index) && bytes % kKiB == 0 ? kCacheLine : 0);
    shapes[index] = {static_cast<uint32_t>(bytes), static_cast<uint32_t>(stride),
                     static_cast<uint8_t>(starter_granules(stride)), static_cast<uint8_t>(slab_granules(stride)),
                     static_cast<uint16_t>(slab_granules(stride) * kGranule / stride)};
  }
  return shapes;
}();

static_assert(kShapes.back().block_bytes == kLargestInSlab);
static_assert(std::ranges::all_of(kShapes, [](const ClassShape& shape) {
  return shape.starter_granules * kGranule >= shape.stride && shape.blocks <= kMostBlocks &&
         kShapes[index_of(class_of(shape.block_bytes))].block_bytes == shape.block_bytes;
}));

}  // namespace size_classes

constexpr const ClassShape& shape_of(SizeClass size_class) { return size_classes::kShapes[index_of(size_class)]; }

template <typename Visit>
void for_each_class(Visit visit) {
  for (size_t index = 0; index < kClasses; ++index) visit(static_cast<SizeClass>(index));
}

}  // namespace arena

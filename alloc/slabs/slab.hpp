// A slab is a span cut into blocks of one size class. A bitmap in its record says which are free.
//
// Keeping that out of the blocks buys three things: blocks are handed out in address order and taken back without
// being touched, any page with no block in use can go back to the kernel, and a block that arrives twice is noticed.
#pragma once

#include <new>

#include "os/report.hpp"
#include "slabs/size_classes.hpp"
#include "spans/page_map.hpp"

namespace arena {

class Heap;

// Up to 64 blocks of one slab, from one word of its bitmap: bit i stands for the block at `base + i * block_bytes`.
// Blocks move between slabs, bins and threads in runs.
struct Run {
  uintptr_t base = 0;
  uint64_t blocks = 0;
};

enum class SlabState : uint8_t {
  kRecent,  // has free blocks, whose pages may be resident
  kSwept,   // has free blocks, and its free pages were returned
  kFull,    // offers no block until one is freed
  kEmpty,
};

// Every field but `owner` belongs to whoever holds the owning heap. `size_class` does not change while a block is out.
struct Slab {
  // The unit in which pages are tracked. Larger real pages go back when all of their units are free.
  static constexpr size_t kPageUnit = 4 * kKiB;

  // Changes only under the lock of a locked heap that the slab joins or leaves. Stored with release, to pair with the
  // acquire of a thread that looks for the owner of a block.
  Atomic<Heap*> owner{nullptr};

  uint32_t absent_pages = 0;  // a bit for each unit that is known not to be resident
  uint16_t used = 0;          // blocks not in the bitmap: with the program, in a bin, or on their way back
  uint16_t alarm = 0;         // the heap looks at the slab again when `used` falls to this
  uint16_t filled_words = 0;  // a bit for each word of the bitmap that is not zero
  uint16_t zero_words = 0;    // and for each whose blocks were never used since they came from the kernel
  SizeClass size_class{};
  SlabState state{};
  uint8_t tick = 0;        // when it was last taken from, or changed its state
  uint8_t generation = 0;  // the count of forks when it was last taken from
  std::array<uint64_t, kMostBlocks / kWordBits> bitmap{};

  static Slab& of(Span& span) { return *std::launder(reinterpret_cast<Slab*>(span.use.data())); }

  // The slab of a block that is known to be in one.
  static Slab& around(uintptr_t block) { return of(*page_map::span_at(block)); }

  [[nodiscard]] Span& span() const { return Span::around(this); }
  [[nodiscard]] uintptr_t start() const { return span().range.start; }
  [[nodiscard]] const ClassShape& shape() const { return shape_of(size_class); }
  [[nodiscard]] size_t blocks() const { return shape().index_at(span().range.bytes); }
  [[nodiscard]] size_t capacity_bytes() const { return blocks() * shape().block_bytes; }
  [[nodiscard]] size_t used_bytes() const { return size_t{used} * shape().block_bytes; }
  [[nodiscard]] uintptr_t word_base(size_t word) const { return start() + word * kWordBits * shape().block_bytes; }

  // Stops the program unless a block starts at this address.
  [[nodiscard]] size_t block_index(uintptr_t block) const {
    const size_t offset = block - start();
    const auto [index, is_exact] = shape().divider.divide(offset);
    if (!is_exact || offset > span().range.bytes - shape().block_bytes) [[unlikely]] {
      stop_foreign_pointer(block);
    }
    return index;
  }

  void check_block(uintptr_t block) const { static_cast<void>(block_index(block)); }

  [[nodiscard]] Run run_of(uintptr_t block) const {
    const size_t index = block_index(block);
    return {word_base(index / kWordBits), bit(index % kWordBits)};
  }

  // Makes every block free.
  void format(SizeClass new_class);

  // Takes up to `most` blocks from the lowest word that has any. The slab has a free block.
  // If it is empty, its first `skipped` blocks may stay for the next time.
  Run take(size_t most, size_t skipped = 0);

  // Notes that the run's pages will be resident. The result is how many bytes of them are not yet.
  size_t touch(Run run);

  void put(size_t word, uint64_t blocks, size_t count) {
    if (const uint64_t twice = bitmap[word] & blocks; twice != 0) [[unlikely]] {
      stop_double_free(word_base(word) + lowest_bit(twice) * shape().block_bytes);
    }
    bitmap[word] |= blocks;
    filled_words |= static_cast<uint16_t>(bit(word));
    used = static_cast<uint16_t>(used - count);
  }

  // Gives the kernel every page with no block in use. The result is in bytes.
  size_t return_free_pages();

  // Whether the counts agree with the bitmap.
  [[nodiscard]] bool is_consistent() const;
};

static_assert(sizeof(Slab) <= sizeof(Span::use));
static_assert(offsetof(Span, use) + offsetof(Slab, bitmap) == kCacheLine, "a free touches two cache lines");
static_assert(kMostSlabGranules * kGranule / Slab::kPageUnit <= 32);

}  // namespace arena

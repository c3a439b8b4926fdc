// A slab is a span cut into blocks of one size class. A bitmap in its record says which are free.
//
// Keeping that out of the blocks buys three things: blocks are handed out in address order and can come back without
// being touched, any page with no block in use can go back to the kernel, and a block that arrives twice is noticed.
#pragma once

#include <new>

#include "base/budget.hpp"
#include "os/report.hpp"
#include "slabs/route.hpp"

namespace arena {

class Heap;

// Up to 64 blocks of one slab, from one word of its bitmap: bit i stands for the block at `base + i * stride`.
// Blocks move between slabs, bins and threads in runs.
struct Run {
  uintptr_t base = 0;
  uint64_t blocks = 0;
};

// What a run's blocks hold when they leave their slab.
enum class Contents : uint8_t {
  kZeros,  // wiped all the same: if free's look at the mark were a page's first touch, that page would fault twice
  kAnything,
  kMarks,  // to be wiped, or the next free would take care for nothing
};

struct Supply {
  Run run;  // without blocks if there are none
  Contents contents = Contents::kAnything;
};

enum class SlabState : uint8_t {
  kRecent,    // has free blocks, whose pages may be resident
  kSwept,     // has free blocks, and its free pages were returned
  kFull,      // offers no block until one is freed
  kEmpty,     // in its heap's cache
  kSweeping,  // in no list, while its free pages go back
};

// It belongs to whoever holds the owning heap. `size_class` does not change while a block is out.
struct Slab {
  // Changes only while both heaps are held. Stored with release, to pair with the acquire of a thread that looks for
  // the owner of a block.
  Atomic<Heap*> owner{nullptr};

  uint64_t absent_pages = 0;  // a bit for each kPageUnit that is known not to be resident
  Relaxed<uint16_t> used;     // blocks not in the bitmap: with the program, in a bin, or on their way back
  uint16_t alarm = 0;         // the heap looks at the slab again when `used` falls to this
  Relaxed<SizeClass> size_class;
  uint8_t loose_pages = 0;  // its part of `account.loose`

  // Not 0 if a free block may lack its mark, having come from another thread or lost its page. Each free then checks
  // the bitmap, and after so many that end in a bin's list, all free blocks are marked anew.
  uint8_t careful = 0;

  SlabState state : 3 = SlabState::kFull;
  uint8_t zero_from : 5 = 0;  // the blocks of this word and those after it are as they came from the kernel
  std::array<uint64_t, kMostBlocks / kWordBits> bitmap{};

  struct Made {
    Slab* slab = nullptr;  // null if memory ran out
    size_t new_bytes = 0;  // of pages that were not resident
  };

  // An empty slab, in no list and without routes. It makes system calls, so the caller holds no shared lock.
  // `owner` has `siblings` slabs of the class so far.
  static Made make(SizeClass size_class, size_t granules, Heap& owner, size_t shard, size_t siblings);

  // The multiple at which a slab of the class has to start.
  static size_t alignment_for(SizeClass size_class);

  static Slab& of(Span& span) { return *std::launder(reinterpret_cast<Slab*>(span.use.data())); }

  // The slab of a block that is known to be in one.
  static Slab& around(uintptr_t block) { return of(*page_map::span_at(block)); }

  [[nodiscard]] Span& span() const { return Span::around(this); }
  [[nodiscard]] const ClassShape& shape() const { return shape_of(size_class); }
  [[nodiscard]] size_t blocks() const { return shape().index_at(span().range.bytes); }
  [[nodiscard]] size_t used_bytes() const { return size_t{used} * shape().block_bytes; }
  [[nodiscard]] uintptr_t block_at(size_t index) const { return span().first_block() + index * shape().stride; }
  [[nodiscard]] bool is_free(size_t index) const { return (bitmap[index / kWordBits] & bit(index % kWordBits)) != 0; }

  // Stops the program unless a block starts at this address, which is a multiple of kBlockAlignment.
  [[nodiscard]] size_t block_index(uintptr_t block) const {
    const ClassShape& its = shape();
    const size_t offset = block - span().first_block();
    const auto [index, is_exact] = its.divider.divide(offset);
    if (!is_exact || offset > span().range.bytes - its.stride) [[unlikely]] {
      stop_foreign_pointer(block);
    }
    return index;
  }

  void check_block(uintptr_t block) const { static_cast<void>(block_index(block)); }

  [[nodiscard]] Run run_of(uintptr_t block) const {
    const size_t index = block_index(block);
    return {block_at(align_down(index, kWordBits)), bit(index % kWordBits)};
  }

  // Makes every block free. A careful slab stays so, since a heap that gets parcels will get more.
  void format(SizeClass new_class);

  // Takes up to `most` blocks from the lowest word that has any. The slab has a free block.
  // If it is empty, its first `skipped` blocks may stay for the next time.
  Supply take(size_t most, size_t skipped = 0);

  // True if the alarm is due.
  bool put(size_t word, uint64_t freed, size_t count) {
    if (const uint64_t twice = bitmap[word] & freed; twice != 0) [[unlikely]] {
      stop_double_free(block_at(word * kWordBits + lowest_bit(twice)));
    }
    bitmap[word] |= freed;
    const auto left = static_cast<uint16_t>(used - count);
    used = left;
    return left <= alarm;
  }

  // Marks every free block that has been used.
  void mark_free_blocks();

  // ---- Pages, as a bit for each kPageUnit ----

  // Those that are certain to be free and resident, without a look at the bitmap; and the `used` at which that changes
  // much.
  [[nodiscard]] size_t count_loose_pages() const;
  [[nodiscard]] size_t next_alarm() const;

  // Those with no block in use.
  [[nodiscard]] uint64_t free_pages() const;

  // Gives them to the kernel, unless they are `absent` already. It needs no heap held. The result is those that went.
  [[nodiscard]] uint64_t return_pages(uint64_t pages, uint64_t absent, Budget& budget) const;

  // Whether the counts agree with the bitmap.
  [[nodiscard]] bool is_consistent() const;
};

static_assert(sizeof(Slab) <= sizeof(Span::use));
static_assert(offsetof(Span, use) + offsetof(Slab, bitmap) == kCacheLine, "a free touches two cache lines");
static_assert(kMostSlabGranules * kGranule / kPageUnit <= kWordBits);

}  // namespace arena

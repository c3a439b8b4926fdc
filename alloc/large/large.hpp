// Blocks that have a span to themselves.
#pragma once

#include <new>

#include "os/memory.hpp"
#include "spans/spans.hpp"

namespace arena {

// What a large or mapped span holds besides its range. It belongs to whoever holds the block.
struct LargeBlock {
  Relaxed<size_t> usable_bytes;  // a multiple of the page size; a block that grows has address space beyond them
  void* private_heap;            // the private heap that lists it, or null
  void* sample;                  // the heap profile's record of it, or null

  // What a sample stands for; see profile/samples.cpp.
  uint64_t sample_bytes;
  uint64_t sample_blocks;
  bool sample_is_small;

  bool was_resized;  // so its size is not one that the program asks for

  static LargeBlock& of(Span& span) { return *std::launder(reinterpret_cast<LargeBlock*>(span.use.data())); }
};

// What a new block of any size is to hold.
enum class Fill : uint8_t {
  kAnything,
  kZero,
  kGrowing,  // anything, and realloc is growing the block: leave room after it
};

// Their callers keep `account.live`.
namespace large {

// The usable size of a new block.
inline size_t usable_for(size_t size) { return align_up(size, os::page_size()); }

// The bytes of its span, with room for any offset unless its alignment allows none.
inline size_t span_bytes_for(size_t size, size_t alignment) {
  return align_up(usable_for(size) + (alignment <= kCacheLine ? kPageUnit - kCacheLine : 0), kGranule);
}

// The block is the span's first_block(). No span if memory ran out.
spans::Taken allocate(size_t shard, size_t size, size_t alignment, Fill fill);

void free(Span& span);

// Resizes the block without copying. False if copying is the better way, or the only one.
enum class Moving : uint8_t { kAllowed, kForbidden };
bool resize(Span& span, size_t size, Moving moving = Moving::kAllowed);

// Zeroes memory that was used before. It makes hardly a page resident that was not.
void zero(Range data);

}  // namespace large
}  // namespace arena

// Blocks that have a span to themselves.
#pragma once

#include <new>

#include "spans/span.hpp"

namespace arena {

// What a large or mapped span holds besides its range. It belongs to whoever holds the block.
struct LargeBlock {
  size_t usable_bytes;  // whole pages; a block that grows has address space beyond them
  void* private_heap;   // the private heap that lists it, or null
  void* sample;         // the heap profile's record of it, or null

  // What a sample stands for; see profile/samples.cpp.
  uint64_t sample_bytes;
  uint64_t sample_blocks;
  bool sample_is_small;

  static LargeBlock& of(Span& span) { return *std::launder(reinterpret_cast<LargeBlock*>(span.use.data())); }
};

// What a new block of any size is to hold.
enum class Fill : uint8_t {
  kAnything,
  kZero,
  kGrowing,  // anything, and realloc is growing the block: leave room after it
};

namespace large {

// The block is at the span's start. Null if memory ran out.
Span* allocate(size_t size, size_t alignment, Fill fill);

void free(Span& span);

// Resizes the block without copying; it may move. False if copying is the better way, or the only one.
bool resize(Span& span, size_t size);

// Gives the block a size that its span holds.
void set_size(Span& span, size_t size);

// Makes a new block look as small as it would be in a slab. It must not be resized afterwards.
void set_usable_bytes(Span& span, size_t bytes);

// The usable bytes of all blocks in spans of this kind.
size_t live_bytes(SpanKind kind);

}  // namespace large
}  // namespace arena

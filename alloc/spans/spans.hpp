// The spans layer as the layers above see it. Each call locks the shard concerned, and makes no system call under that
// lock.
#pragma once

#include "base/budget.hpp"
#include "spans/account.hpp"
#include "spans/span.hpp"

namespace arena::spans {

inline constexpr size_t kShards = kSpanShards;

// ---- Taking and giving (spans.cpp) ----

struct Request {
  size_t bytes;        // whole granules
  size_t shard;        // of the spans
  size_t block_bytes;  // of the blocks that it will hold
  size_t alignment = kGranule;
  bool is_growing = false;    // leave room after it
  bool is_zeroed = false;     // for calloc
  bool is_tentative = false;  // one of a heap's first slabs of a class, which may stay mostly untouched
};

struct Taken {
  Span* span = nullptr;      // null if memory ran out
  Range written{};           // the part that may hold old data; the rest is zero
  size_t new_bytes = 0;      // of pages that were not resident, with the rest of a huge page
  bool is_resident = false;  // some of its pages may be in memory, or will come as a huge page
};

// The span is kInHand, and the page map leads from its start to it. It makes system calls, so the caller holds no
// shared lock.
Taken take(const Request& request);

// Makes no system call: the span's pages wait for release().
void give(Span& span);

// Resize a span in place to `bytes`, whole granules. False if too little is free after it, or memory for records ran
// out.
bool grow(Span& span, size_t bytes, bool will_be_filled);
bool shrink(Span& span, size_t bytes);

// Whether a span of this size would be resident already.
bool has_warm(size_t own_shard, size_t bytes);

// ---- Spans in mappings of their own (mappings.cpp) ----

// Zeroed pages in a span that is kInHand, or null. A mapping that would only save memory is refused while all pages are
// to be kept.
enum class Need : uint8_t { kToFit, kToSave };
Span* map(size_t shard, size_t bytes, Need need);

// Resizes a span to `bytes`, whole pages, without doubling its memory. It may move, and has a mapping of its own
// afterwards. False also if so small a mapping is not allowed.
bool remap(Span& span, size_t bytes, bool will_be_filled);

// Frees such a span. Its whole granules may join the free spans, or go back to the kernel at once.
enum class Remains : uint8_t { kReused, kUnmapped };
void unmap(Span& span, Remains remains);

// ---- Back to the kernel (release.cpp) ----

// Returns whole pages inside a span that the caller holds. False if the kernel refused.
bool return_pages(Range pages);

// Zeroes part of such a span, by returning its pages if that is allowed.
void zero_by_returning(Range range);

// A tick has passed.
void age();

[[nodiscard]] bool has_stale();

// Returns waiting pages of that age to the kernel, the oldest of `first_shard` first, until at most `keep` bytes wait.
// The result is how many bytes stopped waiting.
size_t release(Age age, size_t keep, size_t first_shard, Budget& budget);

// Returns pages of spare records, in each shard that has over `keep` more than it could not return the last time.
void release_records(size_t keep, Budget& budget);

// Gives up all the free address space that it can, after a mapping has failed.
void unmap_free();

// ---- Fork ----

void before_fork();
void after_fork_in_child();

}  // namespace arena::spans

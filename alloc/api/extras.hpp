// What other allocators' interfaces and the Rust crate need of the layers below, beyond calls.hpp.
#pragma once

#include <cstring>

#include "api/calls.hpp"
#include "front/fast_path.hpp"
#include "stats/counters.hpp"

namespace arena::extras {

// ---- The fast paths of malloc.cpp. Its names will not do: a program may define them, and by calling ours. ----

[[gnu::always_inline]] inline void* allocate(size_t size) {
  return fast::allocate(size, [&]() ARENA_INLINE { return api::allocate_plain(size, ARENA_CALLER); });
}

[[gnu::always_inline]] inline void* allocate_zeroed(size_t size, size_t alignment) {
  if (const std::optional<SizeClass> size_class = class_for(size, alignment)) {
    const auto [block, is_zero] = fast::allocate(*size_class);
    if (block != 0) return is_zero ? pointer_to(block) : std::memset(pointer_to(block), 0, size);
  }
  return api::allocate(size, ARENA_CALLER, std::max(alignment, kBlockAlignment), Fill::kZero);
}

[[gnu::always_inline]] inline void free(void* pointer) {
  fast::free(pointer, [&] { api::free(pointer); });
}

inline size_t usable_size(void* pointer) {
  const size_t bytes = fast::block_bytes_at(address_of(pointer));
  return bytes != 0 ? bytes : api::usable_size(pointer);
}

// ---- Blocks ----

// The least usable size that such a request gets, or 0 if it can never succeed.
size_t size_for(size_t size, size_t alignment);

// Gives the block a new size if that does not move it. The result is its usable size, changed or not.
size_t resize_in_place(void* pointer, size_t size);

// api::resize() for a result with this alignment. `size` is not 0.
void* resize_aligned(void* pointer, size_t size, size_t alignment, uintptr_t caller);

// Zeroes a part of a block. Pages that are fresh from the kernel stay untouched.
void zero(Range range);

// Whether the address lies in one of our slabs, or starts a large block.
bool owns(const void* pointer);

// ---- Size classes, by their index below kSizes ----

size_t block_bytes_of_class(size_t index);
size_t blocks_in_usual_slab(size_t index);

// ---- The heap ----

// Gives the blocks that the calling thread keeps for reuse back to their slabs.
void flush_thread_cache();

// Returns the memory that has been free for the delay, if nobody has yet.
void return_what_is_due();

// None if memory is never returned.
std::optional<uint64_t> return_delay_ms();

// Moves ARENA_HELPER_THREAD between `on` and `always`. Where it is `off` it stays so, and asking for it gives false.
// An `always` that was set here does not pass to the child of a fork.
bool set_always_has_helper(bool always);
bool always_has_helper();

// From counters, so a server may ask ten times a second, whatever the size of its heap. The kernel is not asked, and a
// page counts as resident unless it is known not to be.
struct Totals {
  size_t live_bytes;       // with what other threads keep for reuse
  size_t used_span_bytes;  // the spans that are not free, and so the live bytes too
  size_t span_free_bytes;  // in free spans that have not gone back
  size_t bookkeeping_bytes;
  size_t mapped_bytes;

  [[nodiscard]] size_t cached_bytes() const { return used_span_bytes - live_bytes; }
  [[nodiscard]] size_t returned_bytes() const {
    return subtract_or_zero(mapped_bytes, used_span_bytes + span_free_bytes);
  }
};

Totals totals();

// From counters too.
using stats::ClassCount;
std::array<ClassCount, kSizes> classes();

// No counter holds this, so it takes a census.
size_t thread_free_bytes();

}  // namespace arena::extras

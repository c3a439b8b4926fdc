// What the scenarios' threads do with the allocator, and what must hold afterwards.
#pragma once

#include <initializer_list>

#include "heaps/private_heap.hpp"
#include "settings/settings.hpp"
#include "spans/shard.hpp"

namespace interleavings {

// A scan takes a step for each flag, so these classes have few blocks in a slab.
inline constexpr size_t kSmall = arena::kLargestSmall;   // takes malloc's inlined path
inline constexpr size_t kMedium = 4 * arena::kKiB;       // has a stack, and whole pages to sweep
inline constexpr size_t kWhole = arena::kLargestInSlab;  // a slab each
inline constexpr size_t kLarge = 20 * kWhole;            // a span of its own, too large for a heap to keep

// ---- Calls. A block is known by its slot, below 32, and keeps a mark that is checked at its free. ----

void allocate(size_t slot, size_t size);
void allocate(size_t slot, size_t size, arena::PrivateHeap& heap);
void free(size_t slot);

template <size_t kSize, size_t... kSlots>
void allocates() {
  (allocate(kSlots, kSize), ...);
}

template <size_t... kSlots>
void frees() {
  (free(kSlots), ...);
}

template <size_t kSlot, size_t kSize>
void cycles() {
  allocate(kSlot, kSize);
  free(kSlot);
}

template <void (*... kCalls)()>
void in_turn() {
  (kCalls(), ...);
}

// As arena_heap_reset. All slots hold blocks of that heap.
void reset(arena::PrivateHeap& heap);

// As malloc_trim.
void trim();

// What the helper thread does each time that it wakes.
void tick();

// The audit of a round, alone.
void audit();

// ---- Setting up ----

enum class Role : uint8_t {
  kGrown,  // has an empty cache with an open gate
  kNew,    // has made no call
  kLate,   // is past its exit and so never has a cache: each free goes straight to the flag
};

// Starts the allocator and the threads.
void start(std::initializer_list<Role> roles, arena::DesignName design = arena::DesignName::kTiered);

arena::Span& span_of(size_t slot);
inline arena::Slab& slab_of(size_t slot) { return arena::Slab::of(span_of(slot)); }

// Into a slot that no scenario names.
void allocate_unnamed(size_t size);

// The same until the slab of `slot`, which is the calling thread's current one, has no free block.
void fill_slab_of(size_t slot);

// Frees the unnamed blocks, or all that are still in a slot.
void free_unnamed();
void free_all();

// Ticks until the helper thread would park.
void tick_until_idle();

// Has thread 0 free small blocks of thread 1's current slab, until one such free is delayed. The slab is left with
// the live blocks in slots 0 and 1.
void delay_a_free();

// Frees a block of the calling thread's onto its stack.
void stack_a_block();

// ---- What must hold ----

// Of every heap and every shard. Nobody holds one.
void require_all_consistent();

// In any heap or in none.
size_t count_slabs();

// Ends every thread and frees what is left. Then all must be consistent, and a trim, which looks only at the active
// heaps, must leave all memory free.
void finish();

// Before that, with no further call of the threads', ticks must give back every slab that has no live block.
void finish_idle();

}  // namespace interleavings

// What the scenarios' threads do with the allocator, and what must hold afterwards.
#pragma once

#include <initializer_list>

#include "heaps/heap.hpp"
#include "settings/settings.hpp"
#include "spans/shard.hpp"

namespace interleavings {

inline constexpr size_t kSmall = arena::kLargestSmall;   // takes malloc's inlined path
inline constexpr size_t kMedium = 4 * arena::kKiB;       // four to a starter slab
inline constexpr size_t kWhole = arena::kLargestInSlab;  // a slab each, and enough to send an outbox's chain off
inline constexpr size_t kLarge = 20 * kWhole;            // a span of its own, too large for a thread to keep

// A block is known by its slot, and keeps a mark that is checked at its free.
void allocate(size_t slot, size_t size);
void free(size_t slot);

// Sends what the calling thread's outbox holds, as its next slice after a tick would.
void send_outbox();

// As malloc_trim.
void trim();

// What the helper thread does each time that it wakes.
void tick();

enum class Role : uint8_t {
  kGrown,  // has a heap of its own
  kNew,    // has made no call
  kLate,   // is past its exit and so never has a heap: each free is delivered at once
};

// Starts the allocator and the threads.
void start(std::initializer_list<Role> roles, arena::DesignName design = arena::DesignName::kTiered);

// Frees every block that is still in a slot.
void free_all();

// Of a heap or a shard that nobody holds.
void require_consistent(const arena::Heap& heap);
void require_consistent(const arena::spans::Shard& shard);

// Ends every thread and frees what is left. Then every heap and shard must be consistent, and a trim, which looks only
// at the active heaps, must leave all memory free.
void finish();

}  // namespace interleavings

// What the scenarios' threads do with the allocator, and what must hold afterwards.
#pragma once

#include <initializer_list>

#include "settings/settings.hpp"
#include "slabs/size_classes.hpp"

namespace interleavings {

inline constexpr size_t kSmall = arena::kLargestSmall;   // takes malloc's inlined path
inline constexpr size_t kMedium = 4 * arena::kKiB;       // four to a starter slab
inline constexpr size_t kWhole = arena::kLargestInSlab;  // a slab each, and enough to send an outbox's chain off
inline constexpr size_t kLarge = 10 * kWhole;            // a span of its own, too large for a thread to keep

// A block is known by its slot, and keeps a mark that is checked at its free.
void allocate(size_t slot, size_t size);
void free(size_t slot);

// Sends what the calling thread's outbox holds, as its next tidying would.
void send_outbox();

enum class Role : uint8_t {
  kGrown,  // has a heap of its own
  kNew,    // has made no call
  kLate,   // is past its exit and so never has a heap: each free is delivered at once
};

// Starts the allocator and the threads.
void start(std::initializer_list<Role> roles, arena::DesignName design = arena::DesignName::kTiered);

// Ends every thread and frees what is left. Then every heap must be consistent, and all memory free.
void finish();

}  // namespace interleavings

// The global heap: the shards that hold the slabs of `tiered`. A thread's bins take their slabs from one shard, its
// home. A call that has no bin is served under the lock of one of the first few shards.
#pragma once

#include "heaps/heap.hpp"

namespace arena::global_heap {

// As many as a word has bits; see shard_that_offers().
inline constexpr size_t kShards = kWordBits;

// ---- For threads. They hold no lock, and get null or no block if memory ran out. ----

// The home for the cache with this number. So many threads have one each, and further ones share.
Heap* home_for(size_t cache_number);

// One block. `last_shard` is the calling thread's note of where it was served before.
Allocation allocate(SizeClass size_class, uint16_t& last_shard);

// ---- For returning/ ----

// Those on which threads have met at a lock.
size_t count_cores();

// The current slabs with which the first two shards serve such calls.
size_t shared_bins_bytes();

// ---- For the shards, which pass on the slabs that none of their bins needs ----

void set_offer(SizeClass size_class, size_t shard, bool offers);

// Another than `own`, or null. It is only a hint.
Heap* shard_that_offers(SizeClass size_class, size_t own);

}  // namespace arena::global_heap

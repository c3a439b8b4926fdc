// `tiered`: all slabs are in the global heap, which has shards. A thread earns a bin of its own for each size class
// that it uses often, and the global heap serves its other calls under a lock. So a pool of many threads stays small,
// and a busy thread takes a lock only for its next slab.
#include "designs/design.hpp"
#include "heaps/global_heap.hpp"

namespace arena {
namespace {

// A thread gets a cache once it has spent this much, a call costing its block's bytes and at least kCostOfACall. A
// cache takes up to 8 KiB; a longer youth takes the global heap's locks more often.
constexpr uint32_t kYouth = 64 * kKiB;
constexpr uint32_t kCostOfACall = 512;

// While there are no more threads than this, each gets a bin at its first call of a class.
constexpr size_t kFewThreads = 4;

bool furnish(ThreadCache& cache, size_t number) {
  cache.home = global_heap::home_for(number);
  return cache.home != nullptr;
}

ThreadCache* cache_if_grown_up(Seat& seat, size_t block_bytes) {
  if (seat.cache != nullptr) return seat.cache;
  if (seat.youth_spent >= kYouth || ThreadCaches::made == 0 || ThreadCaches::has_spare()) return seat.attach(furnish);
  seat.youth_spent += std::max(static_cast<uint32_t>(block_bytes), kCostOfACall);
  return nullptr;
}

// A thread's first blocks are often its long-lived state, so they are whole cache lines, which no other thread shares.
SizeClass in_whole_lines(SizeClass size_class) {
  return is_small(size_class) ? class_of(align_up(shape_of(size_class).block_bytes, kCacheLine)) : size_class;
}

Allocation allocate(Seat& seat, SizeClass size_class) {
  ThreadCache* cache = cache_if_grown_up(seat, shape_of(size_class).block_bytes);
  if (cache == nullptr) return global_heap::allocate(in_whole_lines(size_class), seat.last_heap);
  const ThreadCache::Stay stay(*cache);
  using Start = ThreadCache::Start;
  return cache->earn(size_class, ThreadCaches::attached <= kFewThreads ? Start::kAtOnce : Start::kWhenUsedOften)
             ? cache->allocate(size_class)
             : global_heap::allocate(size_class, seat.last_heap);
}

void free(Seat& seat, Slab& slab, Flag& flag, uintptr_t block) {
  free_without_lock(cache_if_grown_up(seat, slab.shape().block_bytes), slab, flag, block);
}

}  // namespace

constinit const Design kTieredDesign{allocate, free, [](Seat& seat) { return cache_if_grown_up(seat, kYouth); }};

}  // namespace arena

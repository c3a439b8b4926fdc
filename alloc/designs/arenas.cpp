// `arenas`, after ptmalloc: a thread takes the first arena whose lock is free, trying its last one first, and makes a
// new one if none is. A block goes back to its own arena, under that arena's lock.
//
// In front stands a short stack of each small size for each thread, as in glibc. It takes any arena's blocks.
#include "designs/design.hpp"
#include "heaps/heaps.hpp"
#include "settings/settings.hpp"

namespace arena {
namespace {

// The blocks on a stack, which is filled and emptied whole. More would save locks, and turn this design into
// `per-thread`.
constexpr uint8_t kStacked = 16;

constinit std::array<Atomic<Heap*>, kMostArenas> arenas{};
constinit Sum arena_count;

// Null if memory ran out.
Heap* lock_arena(Seat& seat) {
  const size_t count = arena_count;
  for (size_t step = 0; step < count; ++step) {
    Heap& arena = *arenas[(seat.last_heap + step) % count].load(kAcquire);
    if (arena.lock.try_lock()) return seat.last_heap = arena.number, &arena;
  }
  const bool may_add = count < settings.max_arenas && !os::is_fork_pending();
  const size_t number = may_add ? count : seat.last_heap;
  Heap* arena = Heaps::in(arenas[number], HeapKind::kLocked, number);
  if (arena == nullptr) return nullptr;
  arena_count.raise_to(number + 1);
  seat.last_heap = arena->number;
  arena->lock.lock();
  return arena;
}

// Null if the class has no stack.
ThreadCache* cache_for(Seat& seat, SizeClass size_class) {
  const auto furnish = [](ThreadCache& /*cache*/, size_t /*number*/) { return true; };
  return settings.thread_cache && is_small(size_class) ? seat.attach(furnish) : nullptr;
}

Allocation allocate_from_arena(Seat& seat, SizeClass size_class, ThreadCache* to_fill) {
  Heap* arena = lock_arena(seat);
  if (arena == nullptr) return {};
  const Allocation allocation = arena->allocate(size_class, kPageUnit);
  for (size_t count = 1; to_fill != nullptr && count < kStacked; ++count) {
    const uintptr_t block = arena->allocate(size_class, kPageUnit).block;
    if (block == 0) break;
    const Slab& slab = Slab::around(block);
    to_fill->try_stack(slab, *slab.flag_at(block), block);
  }
  arena->lock.unlock();
  return allocation;
}

Allocation allocate(Seat& seat, SizeClass size_class) {
  ThreadCache* cache = cache_for(seat, size_class);
  if (cache == nullptr) return allocate_from_arena(seat, size_class, nullptr);
  const ThreadCache::Stay stay(*cache);
  if (cache->bins[size_class].stacked != 0) return {cache->take_stacked(size_class), false};
  return allocate_from_arena(seat, size_class, cache->give_stack(size_class, kStacked) ? cache : nullptr);
}

void note_free(const Seat& seat, Heap& arena, size_t blocks) {
  if (arena.number != seat.last_heap) arena.remote_frees.add(blocks);
}

// One hold of a lock serves all blocks in a row that are of that arena. Its slabs never leave it.
void empty_stack(const Seat& seat, ThreadCache& cache, SizeClass size_class) {
  Heap* locked = nullptr;
  size_t blocks = 0;
  const auto switch_to = [&](Heap* arena) {
    if (locked != nullptr) note_free(seat, *locked, std::exchange(blocks, 0)), locked->lock.unlock();
    locked = arena;
    if (locked != nullptr) locked->lock.lock();
  };
  for (; cache.bins[size_class].stacked != 0; ++blocks) {
    const auto [block, flag] = cache.pop(size_class);
    Slab& slab = Slab::around(block);
    if (Heap* arena = slab.heap.load(kAcquire); arena != locked) switch_to(arena);
    if (slab.set_free(*flag) && locked != nullptr) locked->end_countdown(slab);
  }
  switch_to(nullptr);
}

void free(Seat& seat, Slab& slab, Flag& flag, uintptr_t block) {
  if (ThreadCache* cache = slab.detour == Detour::kStack ? cache_for(seat, slab.size_class) : nullptr) {
    const ThreadCache::Stay stay(*cache);
    if (cache->bins[slab.size_class].stacked == kStacked) empty_stack(seat, *cache, slab.size_class);
    if (cache->give_stack(slab.size_class, kStacked) && cache->try_stack(slab, flag, block)) return;
  }
  if (Heap* arena = slab.heap.load(kAcquire)) note_free(seat, *arena, 1);
  free_under_lock(slab, flag);
}

}  // namespace

constinit const Design kArenasDesign{allocate, free, [](Seat&) -> ThreadCache* { return nullptr; }};

}  // namespace arena

// The paths that nearly every call takes. Each is inlined into the exported function, and is told what to do on a miss,
// so that the miss is a jump and the hit needs no stack frame.
#pragma once

#include "front/thread.hpp"

namespace arena::fast {

// Only a cache's gate ever opens.
inline ThreadCache& cache_behind(Gate& gate) { return static_cast<ThreadCache&>(gate); }

// ---- Allocating ----

// From the run of a small class, whose bin is a shift away.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate(size_t size, Miss miss) {
  Gate& gate = *this_thread.allocating;
  gate.enter();
  if (gate.admits(size)) [[likely]] {
    Bin& bin = cache_behind(gate).bins.for_small(size);
    if (bin.has_run()) [[likely]] {
      const uintptr_t block = bin.take();
      gate.leave();
      return pointer_to(block);
    }
  }
  gate.leave();
  return miss();
}

// Up to kLargestSmall, a size that is a multiple of a power of two has blocks that are aligned to it.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate_aligned(size_t size, size_t alignment, Miss miss) {
  return allocate(align_up(size, alignment), miss);
}

// Makes a new run from the bin's current slab. Every so often it leaves that to the slow path, which may widen the bin
// and lets time pass. A signal handler must not find the bin between two groups.
[[gnu::always_inline]] inline bool refill(Bin& bin) {
  if (bin.misses >= ThreadCache::kMissesToWiden || !bin.has_slab() || this_thread.is_inside) return false;
  ++bin.misses;
  this_thread.is_inside = true;
  light_fence();
  const bool has_run = bin.refill();
  light_fence();
  this_thread.is_inside = false;
  return has_run;
}

// For any size class: from its stack, its run, or its current slab. No block means a miss.
[[gnu::always_inline]] inline Allocation allocate(SizeClass size_class, Gate& gate = *this_thread.refilling) {
  Allocation allocation;
  gate.enter();
  if (gate.is_open()) [[likely]] {
    ThreadCache& cache = cache_behind(gate);
    Bin& bin = cache.bins[size_class];
    if (bin.stacked != 0) {
      allocation.block = cache.take_stacked(size_class);
    } else if (bin.has_run() || refill(bin)) {
      allocation = bin.allocate();
    }
  }
  gate.leave();
  return allocation;
}

template <typename Miss>
[[gnu::always_inline]] inline void* allocate_in(SizeClass size_class, Miss miss) {
  const uintptr_t block = allocate(size_class).block;
  return block != 0 ? pointer_to(block) : miss();
}

// ---- Freeing ----

// The ways on from free() below. The second has entered the gate, and leaves it.
void end_countdown(Slab& slab);
void free_by_detour(uintptr_t block, Slab& slab, Flag& flag, ThreadCache& cache);

// `span` is what the page map has for the block. `holder` is the gate or the private heap that frees it.
template <typename Miss, typename Indirect>
[[gnu::always_inline]] inline void free_in(Span* span, uintptr_t block, const void* holder, Miss miss,
                                           Indirect indirect) {
  if (span == nullptr) [[unlikely]] {
    return miss();
  }
  Slab& slab = Slab::of(*span);
  Flag* flag = slab.flag_at(block);
  if (flag == nullptr) [[unlikely]] {
    return miss();
  }
  if (slab.direct_for != holder) [[unlikely]] {
    return indirect(slab, *flag);
  }
  if (flag->load(kRelaxed) != State::kLive) [[unlikely]] {
    return miss();
  }
  if (slab.set_free(*flag)) [[unlikely]] {
    end_countdown(slab);
  }
}

template <typename Miss>
[[gnu::always_inline]] inline void free_in(Span* span, uintptr_t block, Miss miss, Gate& gate) {
  free_in(span, block, &gate, miss, [&](Slab& slab, Flag& flag) {
    gate.enter();
    return gate.is_open() ? free_by_detour(block, slab, flag, cache_behind(gate)) : (gate.leave(), miss());
  });
}

// Safe for any pointer. It misses on all but a live block of a slab in the page map's first window.
template <typename Miss>
[[gnu::always_inline]] inline void free(void* pointer, Miss miss, Gate& gate = *this_thread.freeing) {
  free_in(page_map::span_in_first_window(address_of(pointer)), address_of(pointer), miss, gate);
}

// The usable size of the live block at this address, or 0 for a large one or where the thread's calls are diverted.
// `span` is what the page map has for it.
inline size_t block_bytes_in(Span* span, uintptr_t address) {
  const Flag* flag = span == nullptr ? nullptr : Slab::of(*span).flag_at(address);
  const bool is_live = flag != nullptr && flag->load(kRelaxed) == State::kLive;
  return is_live && this_thread.freeing->is_open() ? Slab::of(*span).shape().block_bytes : 0;
}

inline size_t block_bytes_at(uintptr_t address) { return block_bytes_in(page_map::span_at(address), address); }

// The same for a large block.
inline size_t large_bytes_in(Span* span, uintptr_t address) {
  const bool is_live = span != nullptr && span->holds_large_block_at(address);
  return is_live && this_thread.freeing != &this_thread.dead_end ? LargeBlock::of(*span).usable_bytes + 0 : 0;
}

}  // namespace arena::fast

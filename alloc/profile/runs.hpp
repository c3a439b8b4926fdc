// Sampling small blocks without a step on the fast path. When a bin gets a new run, all of its blocks are counted on
// the sampler's line at once. If a point falls in one of them, the run is cut just before that block, so the allocation
// that would have had it misses the fast path, and is the sample.
//
// A run that is flushed takes its point with it. So each block has its one chance, however much of its run is used.
#pragma once

#include "front/fast_path.hpp"
#include "front/slow_call.hpp"
#include "profile/sampler.hpp"

namespace arena::profile {

static_assert(kSmallClasses <= kWordBits, "Lines::cut_runs has a bit for each");

// Runs `step` on the class's bin, if the thread's fast path takes blocks from there. A closed gate stays so, since it
// asks for a slow call.
template <typename Step>
[[gnu::always_inline]] inline void with_own_bin(std::optional<SizeClass> size_class, Step step) {
  ThreadCache* cache = this_thread.seat.cache;
  if (!size_class || !is_small(*size_class) || this_thread.allocating != cache) return;
  const Inside inside;
  const bool was_open = cache->is_open();
  const ThreadCache::Stay stay(*cache);
  step(cache->bins[*size_class], *size_class);
  if (!was_open) cache->close_own();
}

// Of an allocation that has missed the fast path.
enum class Place : uint8_t {
  kOutside,  // of any run that was counted
  kInside,   // and so not a sample
  kAtCut,
};

[[gnu::always_inline]] inline Place place_in_run(std::optional<SizeClass> size_class) {
  Place place = Place::kOutside;
  with_own_bin(size_class, [&](const Bin& bin, SizeClass small) {
    if (bin.has_run()) {
      place = Place::kInside;
    } else if ((lines.cut_runs & bit(index_of(small))) != 0) [[unlikely]] {
      lines.cut_runs &= ~bit(index_of(small));
      if (bin.has_slab()) place = Place::kAtCut;
    }
  });
  return place;
}

// For a new run.
[[gnu::always_inline]] inline void count_run(Bin& bin, SizeClass size_class) {
  const size_t block_bytes = shape_of(size_class).block_bytes;
  if (passes_unsampled(block_bytes, bin.blocks_in_run())) [[likely]] {
    return;
  }
  const Stretch stretch = count_to_point(block_bytes, bin.blocks_in_run());
  for (size_t places = kGroup - 1; bin.blocks_in_run() > stretch.unsampled; --places) bin.shorten_run(places);
  if (stretch.ends_at_point) lines.cut_runs |= bit(index_of(size_class));
}

// The usual case in few steps: as fast::allocate() for a class, if that gives a block that is no sample.
[[gnu::always_inline]] inline Allocation allocate_quickly(size_t size, SizeClass size_class) {
  Allocation allocation;
  Gate& gate = *this_thread.allocating;
  if (!is_small(size_class)) {
    if (countdown_for(size) > size) allocation = fast::allocate(size_class, gate);
    if (allocation.block != 0) passes_unsampled(size);
    return allocation;
  }
  gate.enter();
  if (gate.is_open() && (lines.cut_runs & bit(index_of(size_class))) == 0) [[likely]] {
    Bin& bin = fast::cache_behind(gate).bins[size_class];
    if (!bin.has_run() && fast::refill(bin)) count_run(bin, size_class);
    if (bin.has_run()) allocation = bin.allocate();
  }
  gate.leave();
  return allocation;
}

}  // namespace arena::profile

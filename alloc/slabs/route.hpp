// A slab's route in the page map is its heap's tag plus the offset of its class's bin. So free finds out whether a
// block is its own thread's, and which bin takes it, from one number.
#pragma once

#include "slabs/size_classes.hpp"
#include "spans/page_map.hpp"

namespace arena {

using page_map::Route;

inline constexpr size_t kBinBytes = 32;

// Set where a free block may lack its mark, so that free has to ask the slab; see Slab::careful.
inline constexpr Route kCareful = 8192;
static_assert(kClasses * kBinBytes <= kCareful);

// Tags are multiples of this. Only the slabs of threads' heaps and of arenas have one.
inline constexpr Route kTagStep = 2 * kCareful;

constexpr bool has_tag(Route route) { return route >= kTagStep; }
constexpr Route bin_offset(SizeClass size_class) { return static_cast<Route>(index_of(size_class) * kBinBytes); }
constexpr SizeClass class_on(Route route) { return static_cast<SizeClass>(route % kCareful / kBinBytes); }

// For a size from 1 to kLargestSmall. The empty asm keeps this a mask and a scaled address, not two more shifts.
inline size_t small_bin_offset(size_t size) {
  size_t rounded = align_down(size - 1, kBlockAlignment);
  asm("" : "+r"(rounded));
  return rounded * (kBinBytes / kBlockAlignment);
}

inline void set_routes(Range range, Route route) {
  page_map::for_each_granule(range, [route](uintptr_t granule) {
    Atomic<Route>& entry = page_map::route_of(granule);
    if (entry.load(kRelaxed) != route) entry.store(route, kRelaxed);  // an untouched table stays out of memory
  });
}

// For any thread that holds a block in `range`. If this races with the slab's holder, the flag may be lost.
inline void make_routes_careful(Range range) {
  page_map::for_each_granule(range.outer(kGranule), [](uintptr_t granule) {
    Atomic<Route>& entry = page_map::route_of(granule);
    if ((entry.load(kRelaxed) & kCareful) == 0) entry.fetch_or(kCareful, kRelaxed);
  });
}

}  // namespace arena

// From any address, ours or not, to what we know of its granule. Reading takes no lock.
//
// A root table points to leaves, which each cover a window of 4 GiB. The windows are shifted so that the first has
// the start of the heap well inside it, and most programs never leave that one.
#pragma once

#include "os/memory.hpp"
#include "spans/span.hpp"

namespace arena::page_map {

inline constexpr size_t kWindowBytes = 4 * kGiB;
inline constexpr size_t kGranulesPerLeaf = kWindowBytes / kGranule;

// A number that the slabs layer keeps for each granule, so that free need not read the span. 0 unless it was set.
using Route = uint32_t;

// One bit for each of 64 granules; marks.hpp has their meaning.
using MarkWords = std::array<Atomic<uint64_t>, 4>;

// Entries are relaxed: whoever looks up a block got it, through the program's own ordering, from the thread that
// allocated it after they were written.
struct Leaf {
  std::array<Atomic<Route>, kGranulesPerLeaf> routes;

  // Right for every granule of a slab, the first of a block and both ends of a free span. Others may be stale.
  std::array<Atomic<Span*>, kGranulesPerLeaf> spans;

  std::array<MarkWords, kGranulesPerLeaf / kWordBits> marks;
};

// Set with the first leaf, to a multiple of kChunk.
inline constinit Atomic<uintptr_t> origin{0};

// A leaf is stored with release, which pairs with the acquire in leaf_of().
inline constinit std::array<Atomic<Leaf*>, (size_t{1} << os::kAddressBits) / kWindowBytes> root{};

inline uintptr_t offset_of(uintptr_t address) { return address - origin.load(kRelaxed); }
inline size_t root_index(uintptr_t address) { return offset_of(address) / kWindowBytes % root.size(); }
inline size_t granule_index(uintptr_t address) { return offset_of(address) % kWindowBytes / kGranule; }
inline uintptr_t window_start(uintptr_t address) { return address - offset_of(address) % kWindowBytes; }

// Addresses beyond kAddressBits wrap around, so a caller checks the span that it finds against the address.
inline Leaf* leaf_of(uintptr_t address) { return root[root_index(address)].load(kAcquire); }

inline Span* span_at(uintptr_t address) {
  const Leaf* leaf = leaf_of(address);
  return leaf == nullptr ? nullptr : leaf->spans[granule_index(address)].load(kRelaxed);
}

// The rest need the address to be covered.
inline void set_span(uintptr_t address, Span& span) {
  leaf_of(address)->spans[granule_index(address)].store(&span, kRelaxed);
}

inline void set_routes(Range range, Route route) {
  for (uintptr_t address = range.start; address < range.end(); address += kGranule) {
    leaf_of(address)->routes[granule_index(address)].store(route, kRelaxed);
  }
}

// Makes the leaves for `range`; false if memory ran out. The caller holds the spans' lock.
bool cover(Range range);

// Sets a leaf aside, so that covering one granule cannot fail. The caller holds the spans' lock until then.
bool prepare_to_cover();

}  // namespace arena::page_map

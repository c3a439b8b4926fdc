// From any address, ours or not, to what we know of its granule. Nothing here takes a lock.
//
// The address space is cut into windows of 4 GiB, shifted so that the first has the start of the heap well inside it.
// Most programs never leave that one. A window has one flat table, which is all that a quick free reads. The rest is in
// sections that are made as the heap grows, since all that is mapped counts against the limit on locked memory.
#pragma once

#include "os/memory.hpp"
#include "spans/span.hpp"

namespace arena::page_map {

inline constexpr size_t kWindowBytes = 4 * kGiB;
inline constexpr size_t kSectionBytes = 64 * kMiB;
inline constexpr size_t kSectionGranules = kSectionBytes / kGranule;

// A number that the heaps keep for each granule, so that free need not read the span. 0 unless it was set.
using Route = uint32_t;

// One bit for each of 64 granules; granule_bits.hpp has their meaning.
using BitWords = std::array<Atomic<uint64_t>, 3>;

// Tables and spans are stored with release, to pair with the acquire of whoever finds them by an address alone.
struct Section {
  // Right for every granule of a slab, the first of a block and both ends of a free span. Others may be stale.
  std::array<Atomic<Span*>, kSectionGranules> spans;
  std::array<BitWords, kSectionGranules / kWordBits> bits;
};

struct Window {
  // Relaxed: whoever frees a block got it, through the program's own ordering, from a thread that had seen its route.
  std::array<Atomic<Route>, kWindowBytes / kGranule> routes;

  std::array<Atomic<Section*>, kWindowBytes / kSectionBytes> sections;
};

using Root = std::array<Atomic<Window*>, (size_t{1} << os::kAddressBits) / kWindowBytes>;

inline constinit Atomic<uintptr_t> origin{
    0};  // relaxed: whoever has an address of ours has called anchor() or got it from one
inline constinit Window first_window{};
inline constinit Atomic<Root*> other_windows{nullptr};

inline uintptr_t offset_of(uintptr_t address) { return address - origin.load(kRelaxed); }
inline uintptr_t window_start(uintptr_t address) { return address - offset_of(address) % kWindowBytes; }

// Addresses beyond kAddressBits wrap around, so a caller checks the span that it finds against the address.
inline Window* window_of(uintptr_t address) {
  if (offset_of(address) < kWindowBytes) [[likely]] {
    return &first_window;
  }
  const Root* root = other_windows.load(kAcquire);
  return root == nullptr ? nullptr : (*root)[offset_of(address) / kWindowBytes % root->size()].load(kAcquire);
}

inline Section* section_of(uintptr_t address) {
  const Window* window = window_of(address);
  return window == nullptr ? nullptr
                           : window->sections[offset_of(address) % kWindowBytes / kSectionBytes].load(kAcquire);
}

// In its section.
inline size_t granule_index(uintptr_t address) { return address % kSectionBytes / kGranule; }

inline Span* span_at(uintptr_t address) {
  const Section* section = section_of(address);
  return section == nullptr ? nullptr : section->spans[granule_index(address)].load(kAcquire);
}

// Places the first window around a new mapping of ours, unless it has a place already.
void anchor(uintptr_t address);

// Makes the tables for `range`; false if memory ran out. It may make a system call.
bool cover(Range range);

// Memory set aside, so that covering one granule cannot fail. False if there is none.
class Provision {
 public:
  Provision();
  Provision(const Provision&) = delete;
  Provision& operator=(const Provision&) = delete;
  ~Provision();

  explicit operator bool() const { return room_ != nullptr; }
  void cover(uintptr_t address);

 private:
  struct Room;
  Room* room_;
};

// ---- The rest need the address to be covered ----

inline void set_span(uintptr_t address, Span& span) {
  section_of(address)->spans[granule_index(address)].store(&span, kRelease);
}

inline Atomic<Route>& route_of(uintptr_t address) {
  return window_of(address)->routes[offset_of(address) % kWindowBytes / kGranule];
}

template <typename Visit>
void for_each_granule(Range range, Visit visit) {
  for (uintptr_t address = range.start; address < range.end(); address += kGranule) visit(address);
}

}  // namespace arena::page_map

// From any address, ours or not, to what we know of its granule. Nothing here takes a lock.
//
// The address space is cut into windows of 4 GiB, shifted so that the first has the start of the heap well inside it.
// Most programs never leave that one, and its table is at a fixed address, so free finds a span with one load. The
// others are made as the heap grows. Only the pages of a table that were written to are resident.
#pragma once

#include "os/memory.hpp"
#include "spans/span.hpp"

namespace arena::page_map {

inline constexpr size_t kWindowBytes = 4 * kGiB;
inline constexpr size_t kWindowGranules = kWindowBytes / kGranule;
inline constexpr size_t kWindowChunks = kWindowBytes / kChunk;

// One page of the map describes so many bytes, from a multiple of that.
inline constexpr size_t kBytesPerPage = kPageUnit / sizeof(Span*) * kGranule;

// The first granule of a span, or its last.
enum class Edge : uint8_t { kStart, kEnd };

// Windows and spans are stored with release, to pair with the acquire of whoever finds them by an address alone.
// The map is right for every granule of a slab, the start of a mapping of its own, and both edges of any other span.
// Elsewhere it may be stale.
struct alignas(kPageUnit) Window {
  std::array<Atomic<Span*>, kWindowGranules> spans;

  // Spans of a chunk or more have null there, and are found here by the chunk of that edge. So a heap of large blocks
  // has a map 64 times smaller.
  std::array<std::array<Atomic<Span*>, 2>, kWindowChunks> long_spans;

  std::array<Atomic<uint64_t>, kWindowChunks / kWordBits> may_be_huge;  // see huge_pages.hpp
};

using Root = std::array<Atomic<Window*>, (size_t{1} << os::kAddressBits) / kWindowBytes>;

// Relaxed: whoever has an address of ours has called cover(), or got it from a thread that has.
inline constinit Atomic<uintptr_t> origin{0};
inline constinit Window first_window{};
inline constinit Atomic<Root*> other_windows{nullptr};

inline uintptr_t offset_of(uintptr_t address) { return address - origin.load(kRelaxed); }

// In its window.
inline size_t granule_index(uintptr_t address) { return offset_of(address) % kWindowBytes / kGranule; }
inline size_t chunk_index(uintptr_t address) { return offset_of(address) % kWindowBytes / kChunk; }

inline Window* window_of(uintptr_t address) {
  if (offset_of(address) < kWindowBytes) [[likely]] {
    return &first_window;
  }
  const Root* root = other_windows.load(kAcquire);
  if (root == nullptr || address >= bit(os::kAddressBits)) return nullptr;
  return (*root)[offset_of(address) / kWindowBytes % root->size()].load(kAcquire);
}

inline Span* span_at(uintptr_t address, Edge edge = Edge::kStart) {
  const size_t offset = offset_of(address) % kWindowBytes;
  const Window* window = window_of(address);
  if (window == nullptr) return nullptr;
  Span* span = window->spans[offset / kGranule].load(kAcquire);
  return span != nullptr ? span : window->long_spans[offset / kChunk][static_cast<size_t>(edge)].load(kAcquire);
}

// The same for the fast paths' slabs, and null outside the first window. Relaxed: whoever holds a block got it, through
// the program's own ordering, from a thread that had seen its span.
inline Span* span_in_first_window(uintptr_t address) {
  const size_t granule = offset_of(address) / kGranule;
  if (granule >= kWindowGranules) [[unlikely]] {
    return nullptr;
  }
  return first_window.spans[granule].load(kRelaxed);
}

// Makes the tables for `range`; false if memory ran out. It may make a system call.
bool cover(Range range);

// Returns the pages of the map that describe only `range`, which the caller holds.
void release(Range range);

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

// The address is covered.
inline void set_span(uintptr_t address, Span& span) {
  window_of(address)->spans[granule_index(address)].store(&span, kRelease);
}

inline void set_edge(Span& span, Edge edge) {
  const uintptr_t address = edge == Edge::kStart ? span.range.start : span.range.end() - kGranule;
  if (span.range.bytes < kChunk) return set_span(address, span);
  Window& window = *window_of(address);
  Atomic<Span*>& entry = window.spans[granule_index(address)];
  if (entry.load(kRelaxed) != nullptr) entry.store(nullptr, kRelaxed);  // an untouched page stays out of memory
  window.long_spans[chunk_index(address)][static_cast<size_t>(edge)].store(&span, kRelease);
}

inline void set_edges(Span& span) { set_edge(span, Edge::kStart), set_edge(span, Edge::kEnd); }

}  // namespace arena::page_map

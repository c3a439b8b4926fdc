#include "compat/epoch.hpp"

#include <atomic>

#include "api/extras.hpp"

namespace arena::compat::epoch {
namespace {

// No lock, which fork would have to take. A reader may see figures of two epochs, as it may between two calls anyway.
constinit std::atomic<uint64_t> current{0};
constinit std::array<std::atomic<size_t>, kFigures> figures{};
constinit std::array<std::atomic<size_t>, kSizes> live_of_class{};
constinit std::array<std::atomic<size_t>, kSizes> slabs_of_class{};

size_t read(const std::atomic<size_t>& figure) {
  number();
  return figure;
}

}  // namespace

void advance() {
  const extras::Totals totals = extras::totals();
  const size_t active = align_up(totals.used_span_bytes(), os::page_size());
  figures[kAllocated] = totals.live_bytes();
  figures[kSmall] = totals.small_bytes;
  figures[kLarge] = totals.large_bytes;
  figures[kActive] = active;
  figures[kDirty] = totals.span_free_bytes;
  figures[kMetadata] = totals.bookkeeping_bytes;
  figures[kResident] = align_up(active + totals.span_free_bytes + totals.bookkeeping_bytes, os::page_size());
  figures[kRetained] = totals.returned_bytes();
  for (size_t index = 0; index < kSizes; ++index) {
    live_of_class[index] = totals.live_blocks[index];
    slabs_of_class[index] =
        divide_up(totals.live_blocks[index] + totals.free_blocks[index], extras::blocks_in_usual_slab(index));
  }
  ++current;
}

uint64_t number() {
  if (current == 0) advance();
  return current;
}

size_t bytes(Figure figure) { return read(figures[figure]); }

size_t live_blocks(size_t size_class) { return read(live_of_class[size_class]); }

size_t slabs(size_t size_class) { return read(slabs_of_class[size_class]); }

}  // namespace arena::compat::epoch

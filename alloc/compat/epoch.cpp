#include "compat/epoch.hpp"

#include <atomic>

#include "api/extras.hpp"

namespace arena::compat::epoch {
namespace {

// No lock, which fork would have to take. A reader may see figures of two epochs, as it may between two calls anyway.
constinit std::atomic<uint64_t> current{0};
constinit std::atomic<uint64_t> detailed{0};  // the last epoch that has had its classes counted
constinit std::array<std::atomic<size_t>, kFigures> figures{};
constinit std::array<std::atomic<size_t>, kSizes> live_of_class{};
constinit std::array<std::atomic<size_t>, kSizes> slabs_of_class{};

// Most programs never ask for these.
void add_details() {
  const uint64_t epoch = number();
  if (detailed == epoch) return;
  size_t index = 0;
  size_t small_bytes = 0;
  for (const auto [live_blocks, slabs] : extras::classes()) {
    small_bytes += live_blocks * extras::block_bytes_of_class(index);
    live_of_class[index] = live_blocks;
    slabs_of_class[index++] = slabs;
  }
  figures[kSmall] = small_bytes;
  figures[kLarge] = subtract_or_zero(figures[kAllocated], small_bytes);
  detailed = epoch;
}

}  // namespace

void advance() {
  const extras::Totals totals = extras::totals();
  const size_t active = align_up(totals.used_span_bytes, os::page_size());
  figures[kAllocated] = totals.live_bytes;
  figures[kActive] = active;
  figures[kDirty] = totals.span_free_bytes;
  figures[kMetadata] = totals.bookkeeping_bytes;
  figures[kResident] = align_up(active + totals.span_free_bytes + totals.bookkeeping_bytes, os::page_size());
  figures[kRetained] = totals.returned_bytes();
  ++current;
}

uint64_t number() {
  if (current == 0) advance();
  return current;
}

size_t bytes(Figure figure) {
  number();
  if (figure == kSmall || figure == kLarge) add_details();
  return figures[figure];
}

size_t live_blocks(size_t size_class) {
  add_details();
  return live_of_class[size_class];
}

size_t slabs(size_t size_class) {
  add_details();
  return slabs_of_class[size_class];
}

}  // namespace arena::compat::epoch

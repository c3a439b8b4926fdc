#include "spans/page_map.hpp"

#include <utility>

#include "spans/bookkeeping.hpp"

namespace arena::page_map {
namespace {

// Linux places each mapping below the last, so most of the first window lies below the first one.
constexpr size_t kRoomBelow = kWindowBytes / 16 * 15;

constinit Leaf* spare = nullptr;

}  // namespace

bool prepare_to_cover() {
  // Zero bytes are a valid leaf. Constructing one would touch all of its pages.
  if (spare == nullptr) spare = static_cast<Leaf*>(bookkeeping::allocate(sizeof(Leaf)));
  return spare != nullptr;
}

bool cover(Range range) {
  if (root[0].load(kRelaxed) == nullptr) origin.store(align_down(range.start, kChunk) - kRoomBelow, kRelaxed);
  for (uintptr_t address = range.start; address < range.end(); address = window_start(address) + kWindowBytes) {
    if (leaf_of(address) != nullptr) continue;
    if (!prepare_to_cover()) return false;
    root[root_index(address)].store(std::exchange(spare, nullptr), kRelease);
  }
  return true;
}

}  // namespace arena::page_map

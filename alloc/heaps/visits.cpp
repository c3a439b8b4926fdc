#include "heaps/visits.hpp"

namespace arena {
namespace {

constinit uint32_t fences = 1;
constinit bool fence_is_refused = false;

// One fence serves every gate that was closed before it.
bool fence_if_needed(const Gate& gate) {
  if (!gate.needs_fence(fences)) return true;
  fence_is_refused = fence_is_refused || !os::fence_all_threads();
  if (!fence_is_refused) ++fences;
  return !fence_is_refused;
}

}  // namespace

void Visit::close(ThreadHeap& heap) {
  if (heap.is_open() && heap.try_bar(fences)) heap.unbar();
}

Visit::Visit(ThreadHeap& heap, Fence fence) : heap_(heap), fence_(fence) { try_again(); }

Visit::~Visit() {
  if (is_barred_) heap_.unbar();
}

// A heap without an owner needs no fence, so a process with one thread never asks for one.
void Visit::try_again() {
  is_barred_ = is_barred_ || heap_.try_bar(fences);
  reach_ = Reach::kAll;
  if (is_barred_ && heap_.has_owner()) {
    if (heap_.shakes_hands() && fence_ == Fence::kIfAllowed) {
      heap_.shake_hands();
      reach_ = Reach::kSlabs;
    } else if (!fence_if_needed(heap_)) {
      reach_ = Reach::kRefused;
      return;
    }
  }
  if (!is_barred_ || heap_.is_owner_inside()) reach_ = heap_.is_inherited() ? Reach::kNever : Reach::kNothing;
}

}  // namespace arena

// Where a bin's next slab comes from: the heap's own partial slabs, another shard's, an empty one, or the spans.
#include "heaps/global_heap.hpp"
#include "heaps/heap.hpp"

namespace arena {
namespace {

// A class with no more slabs than this can have more slack, and one call looks at about so many.
constexpr size_t kFewSlabs = 32;

// One thread's, and with the longest runs that there are.
bool is_busy(const Bin& bin, SizeClass size_class, const void* taker) {
  return taker != nullptr && 2U * bin.width * shape_of(size_class).block_bytes >
                                 std::min(kLongestRun, kGroup * shape_of(size_class).block_bytes);
}

}  // namespace

// Free blocks among live ones come first, wherever they are, so that empty slabs can go back. While the lock was let
// go, another thread may have served the same bin. Slack makes it pass some slabs by, but not without end.
bool Heap::serve(Bin& bin, SizeClass size_class, const void* taker) {
  bool has_memory = true;
  for (size_t steps = 0; has_memory && !bin.has_run(); ++steps) {
    classes_[index_of(size_class)].slack = steps < 2 * kFewSlabs ? slack_for(bin, size_class, taker) : 0;
    if (bin.has_slab()) retire(bin);
    if (Slab* slab = slab_with_room(size_class)) {
      is_full(*slab) ? file(*slab) : open(bin, *slab, taker);
    } else {
      has_memory = find_missed_frees(size_class) || take_offered_slab(size_class) || add_slab(size_class, bin, taker);
    }
  }
  was_used_ = true;
  update_offer(size_class);
  report();
  return has_memory;
}

Allocation Heap::allocate(SizeClass size_class, size_t run_bytes) {
  Bin& bin = bins_[size_class];
  if (!bin.has_run() && !bin.refill()) [[unlikely]] {
    bin.width = width_for(run_bytes, size_class);
    if (!serve(bin, size_class, nullptr)) return {};
  }
  return bin.allocate();
}

void Heap::close(Bin& bin) {
  if (!bin.has_slab()) return;
  const SizeClass size_class = bin.slab().size_class;
  OfClass& its = classes_[index_of(size_class)];
  const bool had_slack = std::exchange(its.slack, 0) != 0;
  retire(bin);
  if (had_slack) file_full_slabs(size_class, kFewSlabs);
  update_offer(size_class);
}

// Slack lets full slabs gather more free blocks before they serve again: each step doubles the share. A busy bin gets
// longer runs by it, and a class with few slabs can afford more. A child of fork would copy a page for each gap that it
// fills among its parent's blocks.
uint8_t Heap::slack_for(const Bin& bin, SizeClass size_class, const void* taker) const {
  const size_t count = slabs(size_class);
  if (!is_busy(bin, size_class, taker)) return current_generation != 0 ? 1 : 0;
  return count <= kFewSlabs / 4 ? 3 : count <= kFewSlabs / 2 ? 2 : 1;
}

// The newest full slabs are the likeliest to have been freed into. The others are left to an audit.
bool Heap::find_missed_frees(SizeClass size_class) {
  Relaxed<bool>& has_missed = classes_[index_of(size_class)].has_missed_frees;
  if (!has_missed) return false;
  has_missed = false;
  file_full_slabs(size_class, kFewSlabs / 2);
  return true;
}

void Heap::file_full_slabs(SizeClass size_class, size_t most) {
  const List<Span>& full = classes_[index_of(size_class)].full;
  for (Span* span = full.front(); span != nullptr && most != 0; --most) {
    file(Slab::of(*std::exchange(span, full.after(*span))));
  }
}

// Nobody holds two heaps' locks. On its way the slab is in no heap, and frees only count its countdown below zero.
bool Heap::take_offered_slab(SizeClass size_class) {
  Heap* other = kind == HeapKind::kGlobal ? global_heap::shard_that_offers(size_class, number) : nullptr;
  if (other == nullptr) return false;
  Slab* slab = nullptr;
  {
    const os::Unlocked unlocked(lock);
    const os::Guard guard(other->lock);
    if (other->classes_[index_of(size_class)].is_offered) slab = other->slab_with_room(size_class);
    if (slab != nullptr) other->leave(*slab);
    other->update_offer(size_class);
    other->report();
  }
  if (slab == nullptr) return false;
  join(*slab);
  return true;
}

bool Heap::add_slab(SizeClass size_class, const Bin& bin, const void* taker) {
  const ClassShape& shape = shape_of(size_class);
  const size_t siblings = slabs(size_class) - static_cast<size_t>(classes_[index_of(size_class)].current_slabs);
  const size_t step = bin.width < 4 ? kNarrowStep : 1;
  const bool is_starter = siblings / step < (is_busy(bin, size_class, taker) ? 1 : kStarterSlabs);
  const size_t granules = is_starter ? shape.starter_granules : shape.granules;
  Slab::Made made{reuse_empty(size_class, granules)};
  const bool is_new = made.slab == nullptr;
  if (is_new) {
    const os::Unlocked unlocked(lock);
    made = Slab::make(size_class, granules, shard, siblings / step);
  } else if (made.slab->size_class != size_class) {
    made.slab->heap.store(nullptr, kRelaxed);
    const os::Unlocked unlocked(lock);
    if (!made.slab->change_class(size_class)) made.slab = nullptr;
  }
  if (made.slab == nullptr) return false;
  made.slab->place = Place::kPartial;
  made.slab->detour = usual_detour(size_class);
  made.slab->heap_sees_frees = sees_frees;
  join(*made.slab);
  if (is_new) {
    if (taker != nullptr || empties_.room() == 0) empties_.note_miss();  // what all threads share stays small
    if (made.new_bytes != 0) empty_caches();
  }
  return true;
}

Slab* Heap::reuse_empty(SizeClass size_class, size_t granules) {
  Span* span = empties_.newest(granules);
  if (span == nullptr || (span->range.start & (Slab::alignment_for(size_class) - 1)) != 0) return nullptr;
  empties_.remove(*span);
  return &Slab::of(*span);
}

}  // namespace arena

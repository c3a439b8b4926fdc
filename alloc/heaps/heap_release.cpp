// What a heap keeps for later, and how it lets go of that, in slices. Nothing here decides when.
#include "heaps/heap.hpp"

namespace arena {

// ---- Large blocks ----

// One block that comes and goes is not reported. A cycle of many is, or the reserve would seem unused.
void Heap::report_large() {
  report(kReportStep + std::min(large_.room(), std::max(large_.room() / 4, 2 * kLargestCached)));
}

Span* Heap::reuse_large(size_t size, size_t alignment) {
  Span* span = large_.take(size, alignment);
  was_used_ = true;
  if (span == nullptr) {
    large_.note_miss(size);
    activate();
    return nullptr;
  }
  live_ += LargeBlock::of(*span).usable_bytes;
  report_large();
  return span;
}

bool Heap::keep_large(Span& span) {
  const size_t bytes = LargeBlock::of(span).usable_bytes;
  const bool is_kept = large_.give(span);
  if (large_.room() != 0) activate();
  if (!is_kept) return false;
  live_ -= bytes;
  report_large();
  return true;
}

void Heap::empty_caches() {
  Budget budget(Budget::kSlice / 4);
  empties_.release(0, budget, dissolve);
  large_.release(0, budget);
}

// ---- Letting go ----

bool Heap::close_own_bins(Budget& budget) {
  for (size_t index = 0; kind != HeapKind::kPrivate && current_slabs_ != taken_ && index < kClasses; ++index) {
    Bin& bin = bins_[static_cast<SizeClass>(index)];
    if (!bin.has_slab()) continue;
    if (budget.is_spent()) return false;
    close(bin);
    budget.spend(price::kSpan);
  }
  return true;
}

// A class's oldest partial slab is its last.
bool Heap::sweep(Age age, Budget& budget) {
  for_each_class([&](SizeClass size_class) {
    const List<Span>& partial = classes_[index_of(size_class)].partial;
    if (partial.empty()) return;
    while (!partial.empty() && has_age(partial.back()->tick, age) && !budget.is_spent()) {
      sweep(Slab::of(*partial.back()), budget);
    }
    update_offer(size_class);
  });
  report(1);
  return !budget.is_spent();
}

// While the lock is let go, blocks may be freed in the slab, and none can leave it.
void Heap::sweep(Slab& slab, Budget& budget) {
  budget.spend(price::kSpan);
  set_used(slab, slab.count_used());
  const size_t used_before = slab.used;
  delist(slab);
  slab.place = Place::kSweeping;
  const uint64_t pages = used_before == 0 ? 0 : slab.free_pages();
  if (const uint64_t absent = slab.absent_pages; (pages & ~absent) != 0) {
    uint64_t returned = 0;
    swept_now_ = &slab;
    {
      const os::Unlocked unlocked(lock);
      returned = slab.return_pages(pages, absent, budget);
    }
    if (std::exchange(swept_now_, nullptr) == nullptr) return slab.dissolve();  // see drop_everything()
    slab.absent_pages |= returned;
    account.swept.add(count_bits(returned) * kPageUnit);
    set_used(slab, slab.count_used());
  }
  enlist(slab, Place::kSwept);
  move_to_its_list(slab, slab.used != used_before);
}

void Heap::shrink_caches(Age age) {
  empties_.shrink(age);
  large_.shrink(age);
}

bool Heap::release_caches(Budget& budget) {
  return empties_.release(empties_.room(), budget, dissolve) && large_.release(large_.room(), budget);
}

bool Heap::is_bare() const {
  return borrowed_bytes() == 0 && empties_.bytes() == 0 && large_.bytes() == 0 && current_slabs_ == taken_ &&
         std::ranges::all_of(classes_, [](const OfClass& its) { return its.partial.empty(); });
}

// A slab that is being swept only leaves the heap. Its sweeper gives it back, once the kernel has done with its pages.
void Heap::drop_everything() {
  if (Slab* slab = std::exchange(swept_now_, nullptr)) leave(*slab);
  current_.for_each([this](Span& span) { bins_[Slab::of(span).size_class].close(); });
  Budget budget = Budget::endless();
  shrink_caches(Age::kAny);
  release_caches(budget);
  for_each_slab([this](Slab& slab) {
    leave(slab);
    slab.dissolve();
  });
  report(1);
}

// ---- Fork ----

// The counters may stay off by the one slab that was on its way. The cache's large blocks are lost.
// The heap's own bins change under the lock, and so may be torn too.
void Heap::forget_lists() {
  account.borrowed.subtract(std::min<size_t>(borrowed_bytes(), account.borrowed));
  empties_ = {};
  if (kind == HeapKind::kOwn) empties_.hoard();
  large_ = {};
  if (kind != HeapKind::kPrivate) bins_ = {};
  current_ = {};
  swept_now_ = nullptr;
  loose_ = 0;
  own_bins_bytes_ = 0;
  current_slabs_ = taken_ = 0;
  for (OfClass& its : classes_) its.partial = its.swept = its.full = {}, its.slabs = 0, its.current_slabs = 0;
}

void Heap::relist(Slab& slab) {
  of_class(slab).slabs += 1;
  slab.loose_pages = 0;
  if (slab.place == Place::kCurrent && slab.taker != nullptr) return enlist(slab, Place::kCurrent);
  enlist(slab, Place::kFull);
  file(slab);
}

}  // namespace arena

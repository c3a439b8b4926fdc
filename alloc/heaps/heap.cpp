// How slabs reach a bin and come back, and how they move between a heap's lists.
#include "heaps/heap.hpp"

#include "heaps/audit.hpp"
#include "heaps/global_heap.hpp"
#include "spans/huge_pages.hpp"

namespace arena {
namespace {

constexpr size_t kLeastSlack = 4;  // a sixteenth
constexpr size_t kFewSlabs = 32;

// One thread's, and with the longest runs that there are.
bool is_busy(const Bin& bin, SizeClass size_class, const void* taker) {
  return taker != nullptr && 2U * bin.width * shape_of(size_class).block_bytes >
                                 std::min(kLongestRun, kGroup * shape_of(size_class).block_bytes);
}

// While the slab is not current in a thread's cache. `arenas` has stacks for the small classes, and the others for the
// rest.
Detour usual_detour(HeapKind kind, SizeClass size_class) {
  const bool is_stacked = kind != HeapKind::kPrivate && is_small(size_class) == (kind == HeapKind::kLocked);
  return is_stacked ? Detour::kStack : Detour::kNone;
}

}  // namespace

// ---- Serving a bin ----

// Free blocks among live ones come first, wherever they are, so that empty slabs can go back. While the lock was let
// go, another thread may have served the same bin. Slack makes it pass some slabs by, but not without end.
bool Heap::serve(Bin& bin, SizeClass size_class, const void* taker) {
  bool has_memory = true;
  for (size_t steps = 0; has_memory && !bin.has_run(); ++steps) {
    classes_[index_of(size_class)].slack = steps < 2 * kFewSlabs ? slack_for(bin, size_class, taker) : 0;
    if (bin.has_slab()) retire(bin);
    if (Slab* slab = slab_with_room(size_class)) {
      slab->used + enough_free(*slab) > slab->blocks ? file(*slab) : open(bin, *slab, taker);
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

[[gnu::flatten]] void Heap::open(Bin& bin, Slab& slab, const void* taker) {
  if (slab.place == Place::kSwept) account.fetched.add(count_bits(slab.absent_pages) * kPageUnit);
  const bool is_direct = slab.detour == Detour::kNone && !sees_frees;
  delist(slab);
  slab.taker = taker;
  slab.direct_for = is_direct ? taker : nullptr;
  if (is_direct && taker != nullptr && kind != HeapKind::kPrivate) slab.detour = Detour::kDelay;
  enlist(slab, Place::kCurrent);
  slab.countdown = countdown_for(slab);
  if (taker == nullptr) activate();  // a round closes the heap's own bins
  bin.open(slab, std::max<size_t>(kLeastSlack - of_class(slab).slack, 1));
}

[[gnu::flatten]] void Heap::retire(Bin& bin) {
  Slab& slab = bin.slab();
  bin.close();
  slab.detour = usual_detour(kind, slab.size_class);
  if (slab.absent_pages != 0) slab.absent_pages &= slab.fresh_pages();
  set_used(slab, slab.count_used());
  move_to_its_list(slab, true);
}

Slab* Heap::slab_with_room(SizeClass size_class) const {
  const OfClass& its = classes_[index_of(size_class)];
  Span* span = its.partial.empty() ? its.swept.front() : its.partial.front();
  return span == nullptr ? nullptr : &Slab::of(*span);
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
  made.slab->detour = usual_detour(kind, size_class);
  made.slab->heap_sees_frees = sees_frees;
  join(*made.slab);
  if (is_new) {
    large_.give_way(made.new_bytes);
    if (taker != nullptr || empties_.room() == 0) empties_.note_miss();  // what all threads share stays small
    Budget budget(Budget::kSlice / 4);
    make_way_for(made.new_bytes, budget);
  }
  return true;
}

// The heap has taken so many bytes of new pages. What it keeps in the wrong sizes serves the next time, once merged.
void Heap::make_way_for(size_t new_bytes, Budget& budget) {
  empties_.release(empties_.left_after(new_bytes), budget, dissolve);
  large_.release(large_.left_after(new_bytes), budget);
}

Slab* Heap::reuse_empty(SizeClass size_class, size_t granules) {
  Span* span = empties_.newest(granules);
  if (span == nullptr || (span->range.start & (Slab::alignment_for(size_class) - 1)) != 0) return nullptr;
  empties_.remove(*span);
  return &Slab::of(*span);
}

// ---- Filing ----

// A full slab serves again once a sixteenth of it is free, or a page's worth. With more, a heap whose blocks are
// replaced at random would hold more; with less, a bin would come back for a few blocks at a time.
size_t Heap::enough_free(const Slab& slab) const {
  const size_t slack = classes_[index_of(slab.size_class)].slack;
  const size_t share = ((slab.blocks - 1U) >> (kLeastSlack - slack)) + 1;
  const size_t stride = slab.shape().stride;
  return slack == 0 && (share - 1) * stride >= kPageUnit ? divide_up(kPageUnit, stride) : share;
}

// How often that share is doubled. A busy bin gets longer runs by it, and a class with few slabs can afford more. A
// child of fork would copy a page for each gap that it fills among its parent's blocks.
uint8_t Heap::slack_for(const Bin& bin, SizeClass size_class, const void* taker) const {
  const size_t count = slabs(size_class);
  if (!is_busy(bin, size_class, taker)) return current_generation != 0 ? 1 : 0;
  return count <= kFewSlabs / 4 ? 3 : count <= kFewSlabs / 2 ? 2 : 1;
}

int32_t Heap::countdown_for(const Slab& slab) const {
  const auto frees = [&](size_t count) {
    return static_cast<int32_t>(std::min(count, divide_up(slab.shape().blocks, kCountsPerSlab)));
  };
  switch (slab.place) {
    case Place::kFull:
      return frees(slab.used + enough_free(slab) - slab.blocks);
    case Place::kPartial:
      return frees(slab.used);
    case Place::kSwept:
      return 1;  // any free may leave a page empty
    default:
      return INT32_MAX;
  }
}

bool Heap::hear_of_frees(Slab& slab) {
  bool has_changed = true;
  try_with_heap_of(slab, [&](Heap& heap) {
    const uint8_t changes_before = heap.account_changes_;
    heap.end_countdown(slab);
    has_changed = heap.account_changes_ != changes_before;
  });
  return has_changed;
}

void Heap::note_missed_frees(const Slab& slab) {
  of_class(slab).has_missed_frees = true;
  audit::request();
}

// A slab that comes twice in a row is probably being freed whole, and need not be counted until that is done. If the
// frees move on to another slab instead, it is counted then.
void Heap::end_countdown(Slab& slab) {
  Slab* before = std::exchange(of_class(slab).filed_last, &slab);
  if (before != &slab && before != nullptr && has(*before) && before->place == Place::kPartial && before->is_draining) {
    file(*before);
  }
  file(slab);
  if (before != &slab || !has(slab) || slab.place != Place::kPartial) return;
  slab.is_draining = true;
  slab.countdown = slab.used;
}

[[gnu::flatten]] void Heap::file(Slab& slab) {
  const size_t used_before = slab.used;
  slab.is_draining = false;
  set_used(slab, slab.count_used());
  if (slab.place == Place::kCurrent || slab.place == Place::kEmpty || slab.place == Place::kSweeping) {
    slab.countdown = countdown_for(slab);
  } else {
    const SizeClass size_class = slab.size_class;
    move_to_its_list(slab, slab.used != used_before);
    update_offer(size_class);
  }
  report();
}

// By its last count.
void Heap::move_to_its_list(Slab& slab, bool has_changed) {
  if (slab.used == 0) return discard_empty(slab);
  const Place place = slab.used + enough_free(slab) > slab.blocks   ? Place::kFull
                      : slab.place == Place::kSwept && !has_changed ? Place::kSwept
                                                                    : Place::kPartial;
  if (place != slab.place) {
    delist(slab);
    enlist(slab, place);
  } else if (place == Place::kPartial) {
    set_loose_pages(slab, slab.count_loose_pages());
  }
  slab.countdown = countdown_for(slab);
}

[[gnu::noinline]] void Heap::discard_empty(Slab& slab) {
  delist(slab);
  of_class(slab).slabs -= 1;
  slab.place = Place::kEmpty;
  slab.countdown = countdown_for(slab);
  if (slab.span().trial != 0) huge_pages::judge(slab.span(), Range::between(slab.start, slab.block_at(slab.blocks)));
  activate();
  if (empties_.add(slab.span())) return;
  dissolve(slab.span());
  ++account_changes_;
}

void Heap::dissolve(Span& span) {
  Slab::of(span).heap.store(nullptr, kRelaxed);
  Slab::of(span).dissolve();
}

// ---- The lists and their counters ----

// The slab is partial or swept.
void Heap::join(Slab& slab) {
  of_class(slab).slabs += 1;
  set_used(slab, std::exchange(slab.used, 0));
  enlist(slab, slab.place);
  slab.countdown = countdown_for(slab);
  slab.heap.store(this, kRelease);
}

void Heap::leave(Slab& slab) {
  slab.heap.store(nullptr, kRelaxed);
  delist(slab);
  of_class(slab).slabs -= 1;
  const uint16_t used = slab.used;
  set_used(slab, 0);
  slab.used = used;
}

List<Span>& Heap::list_of(const Slab& slab) {
  return slab.place == Place::kCurrent   ? current_
         : slab.place == Place::kPartial ? of_class(slab).partial
         : slab.place == Place::kSwept   ? of_class(slab).swept
                                         : of_class(slab).full;
}

void Heap::enlist(Slab& slab, Place place) {
  slab.place = place;
  list_of(slab).push_front(slab.span());
  if (place == Place::kCurrent) count_current(slab, 1);
  if (place != Place::kPartial) return;
  slab.span().tick = terms.tick;
  set_loose_pages(slab, slab.count_loose_pages());
  activate();
}

void Heap::delist(Slab& slab) {
  if (slab.place == Place::kSweeping) return;
  list_of(slab).remove(slab.span());
  if (slab.place == Place::kCurrent) count_current(slab, -1);
  set_loose_pages(slab, 0);
}

void Heap::count_current(const Slab& slab, int16_t change) {
  of_class(slab).current_slabs = static_cast<int16_t>(of_class(slab).current_slabs + change);
  current_slabs_ += change;
  if (slab.taker != nullptr) taken_ += change;
  if (slab.taker == nullptr) own_bins_bytes_ += static_cast<size_t>(change) * slab.span().range.bytes;
}

void Heap::set_used(Slab& slab, size_t used) {
  const size_t change = used - std::exchange(slab.used, static_cast<uint16_t>(used));
  of_class(slab).used_blocks += change;
  live_ += change * slab.shape().block_bytes;
}

void Heap::set_loose_pages(Slab& slab, size_t pages) {
  loose_ += (pages - std::exchange(slab.loose_pages, static_cast<uint8_t>(pages))) * kPageUnit;
}

// That counts as a change of the account, so that a free which does it wakes the helper thread.
void Heap::activate() {
  if (is_active) return;
  active_heaps.add(*this);
  ++account_changes_;
}

// A class that a bin is using is offered only while it has far more room than it needs. Else two busy threads would
// come to share all their slabs.
void Heap::update_offer(SizeClass size_class) {
  constexpr size_t kSurplus = 4 * kMiB;
  OfClass& its = classes_[index_of(size_class)];
  const ClassShape& shape = shape_of(size_class);
  const bool can_spare =
      its.current_slabs == 0 || its.slabs * (shape.granules * kGranule) > 2 * its.used_blocks * shape.stride + kSurplus;
  const bool offers = can_spare && kind == HeapKind::kGlobal && slab_with_room(size_class) != nullptr;
  if (std::exchange(its.is_offered, offers) != offers) global_heap::set_offer(size_class, number, offers);
}

void Heap::count_current_slabs() {
  current_.for_each([this](Span& span) { set_used(Slab::of(span), Slab::of(span).count_used()); });
}

void Heap::report(size_t step) {
  const auto is_off = [](size_t difference, size_t by) { return difference + by - 1 >= 2 * by - 1; };
  if (is_off(unreported_bytes(), step)) {
    account.note_live(static_cast<ptrdiff_t>(unreported_bytes()));
    reported_live_ = live_ + 0;
  }
  if (!is_off(loose_ - reported_loose_, step == 1 ? 1 : 2 * kReportStep)) return;
  account.loose.add(loose_ - std::exchange(reported_loose_, loose_));
  ++account_changes_;
}

bool Heap::is_consistent() const {
  bool consistent = true;
  size_t loose = 0;
  size_t empty = 0;
  int32_t current = 0;
  for_each_slab([&](const Slab& slab) {
    consistent = consistent && has(slab) && (slab.place != Place::kEmpty || slab.count_used() == 0);
    loose += slab.loose_pages * kPageUnit;
    if (slab.place == Place::kEmpty) empty += slab.span().range.bytes;
    if (slab.place == Place::kCurrent) ++current;
  });
  return consistent && loose == loose_ && empty == empties_.bytes() && current == current_slabs_;
}

}  // namespace arena

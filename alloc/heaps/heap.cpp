// How slabs move between a heap's lists, and the counters that follow them.
#include "heaps/heap.hpp"

#include "heaps/audit.hpp"
#include "heaps/global_heap.hpp"
#include "spans/evidence.hpp"

namespace arena {
namespace {

constexpr size_t kSixteenthShift = 4;

// A class with no more in use is probably still in the processor's cache. With less, batches would pay for a prefetch.
constexpr size_t kLikelyCached = 2 * kMiB;

}  // namespace

// ---- To a bin and back ----

Slab* Heap::slab_with_room(SizeClass size_class) const {
  const OfClass& its = classes_[index_of(size_class)];
  Span* span = its.partial.empty() ? its.swept.front() : its.partial.front();
  return span == nullptr ? nullptr : &Slab::of(*span);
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
  bin.open(slab, std::max<size_t>(kSixteenthShift - of_class(slab).slack, 1));
}

[[gnu::flatten]] void Heap::retire(Bin& bin) {
  Slab& slab = bin.slab();
  bin.close();
  slab.detour = usual_detour(slab.size_class);
  if (slab.absent_pages != 0) slab.absent_pages &= slab.fresh_pages();
  set_used(slab, slab.count_used());
  move_to_its_list(slab, true);
}

// While the slab is not current in a thread's cache. `arenas` has stacks for the small classes, and the others for the
// rest.
Detour Heap::usual_detour(SizeClass size_class) const {
  const bool is_stacked = kind != HeapKind::kPrivate && is_small(size_class) == (kind == HeapKind::kLocked);
  return is_stacked ? Detour::kStack : Detour::kNone;
}

// ---- Filing ----

// A full slab serves again once a sixteenth of it is free, or a page's worth. With more, a heap whose blocks are
// replaced at random would hold more; with less, a bin would come back for a few blocks at a time.
size_t Heap::enough_free(const Slab& slab) const {
  const size_t slack = classes_[index_of(slab.size_class)].slack;
  const size_t share = ((slab.blocks - 1U) >> (kSixteenthShift - slack)) + 1;
  const size_t stride = slab.shape().stride;
  return slack == 0 && (share - 1) * stride >= kPageUnit ? divide_up(kPageUnit, stride) : share;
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
// frees move on to another slab instead, it is counted then. A program reads what it tears down, often in several
// classes at once, which the processor's prefetcher cannot follow.
void Heap::end_countdown(Slab& slab) {
  Slab* before = std::exchange(of_class(slab).filed_last, &slab);
  if (before != &slab && before != nullptr && has(*before) && before->place == Place::kPartial && before->is_draining) {
    file(*before);
  }
  file(slab);
  if (before != &slab || !has(slab) || slab.place != Place::kPartial) return;
  slab.is_draining = true;
  slab.countdown = slab.used;
  if (of_class(slab).used_blocks * slab.shape().stride > kLikelyCached) slab.prefetch_live_blocks();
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
  const Place place = is_full(slab)                                 ? Place::kFull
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
  if (slab.span().trial != 0) evidence::end_trial(slab.span(), Range::between(slab.start, slab.block_at(slab.blocks)));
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
  slab.span().tick = current_tick;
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

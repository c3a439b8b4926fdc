// When a heap gives up its empty slabs and the free pages inside the others: by age where a clock drives it (tidy),
// and by amount where only calls to free do (sweep).
#include "slabs/heap.hpp"
#include "spans/spans.hpp"

namespace arena {
namespace {

// In ticks. An empty slab goes sooner because it then ages once more among the free spans.
constexpr uint8_t kEmptySlabAge = 2;
constexpr uint8_t kFreePageAge = 3;

// In a process with a smaller heap, sweeping could not win enough to be worth its system calls.
constexpr size_t kLeastToSweep = 8 * kMiB;

// A large heap is swept less often: the threshold grows by this share of its live bytes, up to a cap.
constexpr size_t kLiveShare = 32;
constexpr size_t kMostForLiveBytes = 16 * kMiB;

// After a sweep, a slab waits until this share of its blocks is freed. Else random frees would each cost a look at it.
constexpr size_t kResweepShare = 8;

bool has_aged(const Slab& slab, uint8_t ticks) {
  return static_cast<uint8_t>(current_tick.load(kRelaxed) - slab.tick) >= ticks;
}

}  // namespace

size_t Heap::sweep_threshold() const {
  const size_t reserve = page_reserve_.limit();
  if (reserve == 0 || reserve >= settings.reserve) return reserve;
  return std::min<size_t>(reserve + std::min(used_bytes_ / kLiveShare, kMostForLiveBytes), settings.reserve);
}

bool Heap::confirm_sweep() {
  sweep_at_ = sweep_threshold();
  const spans::Totals totals = spans::totals();
  const bool left_to_helper = kind != HeapKind::kPrivate && helper_is_running.load(kRelaxed);
  if (left_to_helper || sweep_at_ == SIZE_MAX ||
      totals.mapped_bytes - totals.free_bytes < std::min<size_t>(kLeastToSweep, settings.reserve)) {
    unswept_bytes_ = shed_bytes_ = 0;
    return false;
  }
  return unswept_bytes_ > sweep_at_ || shed_bytes_ != 0;
}

void Heap::sweep() {
  shed_bytes_ = 0;
  sweep_at_ = sweep_threshold();
  if (unswept_bytes_ <= sweep_at_) return;
  unswept_bytes_ = 0;
  size_t returned = 0;
  for (const ClassLists& lists : classes_) {
    const Span* in_use = sweep_at_ == 0 ? nullptr : lists.recent.front();  // the next blocks come from this one
    lists.recent.for_each([&](Span& span) {
      if (&span != in_use) returned += return_pages(Slab::of(span), Slab::of(span).used / kResweepShare);
    });
  }
  page_reserve_.note_returned(returned);
}

bool Heap::tidy(Tidiness tidiness) {
  check(!kDebug || is_consistent(), "a heap's counts disagree with its slabs", address_of(this));
  size_t released = 0;
  for (const List<Span>& list : empty_) {
    while (!list.empty() && (tidiness != Tidiness::kRoutine || has_aged(Slab::of(*list.back()), kEmptySlabAge))) {
      released += list.back()->range.bytes;
      release(Slab::of(*list.back()));
    }
  }
  empty_reserve_.age(released);

  bool unfinished = empty_bytes_ != 0;
  size_t returned = 0;
  for (const ClassLists& lists : classes_) {
    if (tidiness == Tidiness::kEverything) {
      lists.swept.for_each([](Span& span) { Slab::of(span).return_free_pages(); });  // for the frees that were ignored
    }
    lists.recent.for_each([&](Span& span) {
      Slab& slab = Slab::of(span);
      if (tidiness == Tidiness::kEverything || has_aged(slab, kFreePageAge)) returned += return_pages(slab, 0);
    });
    unfinished = unfinished || !lists.recent.empty();
  }
  page_reserve_.age(returned);
  return unfinished;
}

size_t Heap::return_pages(Slab& slab, size_t frees_to_ignore) {
  move(slab, SlabState::kSwept);
  slab.alarm = static_cast<uint16_t>(slab.alarm - frees_to_ignore);
  return slab.return_free_pages();
}

}  // namespace arena

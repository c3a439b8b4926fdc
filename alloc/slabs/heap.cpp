// How slabs come into a heap, move between its lists, and leave.
#include "slabs/heap.hpp"

#include "spans/marks.hpp"
#include "spans/spans.hpp"

namespace arena {
namespace {

// Even a hoarding heap lets its empty slabs become spans of another size, once it has this many bytes of them.
constexpr size_t kPlentyOfEmpties = 4 * kMiB;

constexpr size_t kLeastToPopulate = 2 * kMiB;

// A heap that has given this much back is shrinking, and what its bins hold only pins pages.
constexpr size_t kShrinkingBytes = kMiB;

// In a forked child, filling the gaps between the parent's blocks would copy a page for each few blocks.
bool is_parents(const Slab& slab) {
  return slab.generation != current_generation.load(kRelaxed) && slab.used > slab.blocks() / 8;
}

// A class that is little used keeps reusing its first blocks. Were those all at the start of a page, they would compete
// for one set of the processor's cache, so each class starts five cache lines further on than the one before.
size_t blocks_to_skip(const Slab& slab) {
  const size_t offset = index_of(slab.size_class) * 5 * kCacheLine % Slab::kPageUnit;
  return std::min(slab.shape().index_at(offset), kWordBits / 2);
}

}  // namespace

void Heap::refill(Bin& bin, SizeClass size_class, size_t room, size_t most) {
  Slab* slab = choose_slab(size_class);
  if (slab == nullptr) return;
  has_refilled = true;
  const bool is_zero = (slab->zero_words & bit(lowest_bit(slab->filled_words))) != 0;
  const size_t used_before = slab->used;
  const bool is_first = used_before == 0 && slabs_in_use_[index_of(size_class)] == 1;
  const Run run = slab->take(most, is_first ? blocks_to_skip(*slab) : 0);
  bin.refill(run, is_zero, slab->shape(), room);

  const size_t bytes = (slab->used - used_before) * slab->shape().block_bytes;
  used_bytes_ += bytes;
  unswept_bytes_ = subtract_or_zero(unswept_bytes_, bytes);
  if (slab->absent_pages != 0) page_reserve_.note_needed(slab->touch(run));
  slab->tick = current_tick.load(kRelaxed);
  slab->generation = current_generation.load(kRelaxed);
  if (slab->filled_words == 0) move(*slab, SlabState::kFull);
}

bool Heap::is_starting(SizeClass size_class) const { return slabs_in_use_[index_of(size_class)] < kStarterSlabs; }

// One of the other size serves too, since its pages are resident already.
Span* Heap::empty_slab_for(SizeClass size_class) const {
  Span* starter = empty_[shape_of(size_class).starter_granules].front();
  Span* usual = empty_[shape_of(size_class).granules].front();
  return usual == nullptr || (starter != nullptr && is_starting(size_class)) ? starter : usual;
}

// A slab with room, at the front of the recent ones.
Slab* Heap::choose_slab(SizeClass size_class) {
  Slab* slab = slab_with_room(size_class);
  for (; slab != nullptr && is_parents(*slab); slab = slab_with_room(size_class)) move(*slab, SlabState::kFull);
  if (slab != nullptr) {
    if (slab->state != SlabState::kRecent) move(*slab, SlabState::kRecent);
    return slab;
  }

  slab = reuse_empty(size_class);
  if (slab == nullptr) slab = take_new(size_class);
  if (slab == nullptr) return nullptr;
  unswept_bytes_ += slab->capacity_bytes();
  enlist(*slab, SlabState::kRecent);
  return slab;
}

Slab* Heap::slab_with_room(SizeClass size_class) const {
  const ClassLists& lists = classes_[index_of(size_class)];
  Span* span = lists.recent.empty() ? lists.swept.front() : lists.recent.front();
  return span == nullptr ? nullptr : &Slab::of(*span);
}

Slab* Heap::reuse_empty(SizeClass size_class) {
  Span* span = empty_slab_for(size_class);
  if (span == nullptr) return nullptr;
  Slab& slab = Slab::of(*span);
  delist(slab);
  if (slab.size_class != size_class) {
    slab.format(size_class);
    route(slab);
  }
  return &slab;
}

Slab* Heap::take_new(SizeClass size_class) {
  const ClassShape& shape = shape_of(size_class);
  const size_t bytes = (is_starting(size_class) ? shape.starter_granules : shape.granules) * kGranule;
  make_way_for(bytes);
  const auto contents =
      shape.block_bytes <= 2 * Slab::kPageUnit ? spans::Contents::kSmallBlocks : spans::Contents::kLargeBlocks;
  auto [span, resident] = spans::take({.bytes = bytes, .kind = SpanKind::kSlab, .contents = contents});
  if (span == nullptr) return nullptr;
  empty_reserve_.note_needed(bytes);
  shed_bytes_ = 0;

  // Pages that come in one call take a third less time than a fault for each. In a small heap the unused ends would
  // show.
  if (!resident && !is_starting(size_class) && shape.block_bytes <= kLargestSmall && used_bytes_ >= kLeastToPopulate) {
    resident = os::populate(span->range.inner(os::page_size()));
  }

  Slab& slab = *new (span->use.data()) Slab;
  slab.format(size_class);
  if (!resident) slab.absent_pages = ~uint32_t{0};
  if (!marks::any(marks::kWritten, span->range)) slab.zero_words = slab.filled_words;
  slab.owner.store(this, kRelease);
  for (uintptr_t granule = slab.start(); granule < span->range.end(); granule += kGranule) {
    page_map::set_span(granule, *span);
  }
  route(slab);
  return &slab;
}

void Heap::on_alarm(Slab& slab) {
  if (slab.used != 0) {
    move(slab, SlabState::kRecent);
    return;
  }
  move(slab, SlabState::kEmpty);
  unswept_bytes_ = subtract_or_zero(unswept_bytes_, slab.capacity_bytes());
  if (empty_bytes_ > empty_reserve_.size()) shed_empties();
}

// The oldest empty slabs go to the spans, where they serve every size and thread.
void Heap::shed_empties() {
  if (hoards && (helper_is_running.load(kRelaxed) || settings.return_delay == os::kForever)) return;
  for (const List<Span>& list : empty_) {
    while (empty_bytes_ > empty_reserve_.size() && !list.empty()) {
      const size_t bytes = list.back()->range.bytes;
      release(Slab::of(*list.back()));
      empty_reserve_.note_returned(bytes);
      shed_bytes_ += bytes;
    }
  }
  if (shed_bytes_ >= kShrinkingBytes) {
    sweep_at_ = 0;
    unswept_bytes_ = std::max<size_t>(unswept_bytes_, 1);
  }
}

// Twice the bytes, since slabs that are not neighbours do not merge.
void Heap::make_way_for(size_t bytes) {
  const size_t keep = std::max(subtract_or_zero(empty_bytes_, 2 * std::min(bytes, empty_bytes_)), kPlentyOfEmpties);
  for (const List<Span>& list : empty_) {
    while (empty_bytes_ > keep && !list.empty()) release(Slab::of(*list.back()));
  }
}

void Heap::release(Slab& slab) {
  delist(slab);
  used_bytes_ -= slab.used_bytes();
  if (tag != 0) page_map::set_routes(slab.span().range, 0);
  spans::give(slab.span());
}

void Heap::release_all() {
  for_each_slab([this](Slab& slab) { release(slab); });
  unswept_bytes_ = 0;
}

void Heap::hand_over(Slab& slab, Heap& to) {
  delist(slab);
  used_bytes_ -= slab.used_bytes();
  to.used_bytes_ += slab.used_bytes();
  to.enlist(slab, slab.state);
  page_map::set_routes(slab.span().range, to.tag + bin_offset(slab.size_class));
  slab.owner.store(&to, kRelease);
}

void Heap::hand_over_all(Heap& to) {
  for_each_slab([&](Slab& slab) {
    if (slab.state == SlabState::kEmpty) {
      release(slab);
    } else {
      hand_over(slab, to);
    }
  });
  to.unswept_bytes_ += std::exchange(unswept_bytes_, 0);
  empty_reserve_ = {};
  page_reserve_ = {};
}

void Heap::route(const Slab& slab) const {
  if (tag != 0) page_map::set_routes(slab.span().range, tag + bin_offset(slab.size_class));
}

List<Span>& Heap::list_of(const Slab& slab) {
  ClassLists& lists = classes_[index_of(slab.size_class)];
  if (slab.state == SlabState::kRecent) return lists.recent;
  if (slab.state == SlabState::kSwept) return lists.swept;
  return slab.state == SlabState::kFull ? full_ : empty_[slab.span().range.bytes / kGranule];
}

// The alarm is set for the next free that changes the slab's state.
void Heap::enlist(Slab& slab, SlabState state) {
  slab.state = state;
  slab.tick = current_tick.load(kRelaxed);
  slab.alarm = state == SlabState::kFull || state == SlabState::kSwept ? static_cast<uint16_t>(slab.used - 1) : 0;
  if (state == SlabState::kEmpty) {
    empty_bytes_ += slab.span().range.bytes;
    list_of(slab).push_front(slab.span());
  } else {
    ++slabs_in_use_[index_of(slab.size_class)];
    list_of(slab).push_back(slab.span());
    update_hint(slab.size_class);
  }
}

void Heap::delist(Slab& slab) {
  if (slab.state == SlabState::kEmpty) {
    empty_bytes_ -= slab.span().range.bytes;
  } else {
    --slabs_in_use_[index_of(slab.size_class)];
  }
  list_of(slab).remove(slab.span());
  update_hint(slab.size_class);
}

// Other threads read it at each new slab, so it is written only when it changes.
void Heap::update_hint(SizeClass size_class) {
  if (kind != HeapKind::kLocked) return;
  const bool has_slab = slab_with_room(size_class) != nullptr;
  if (has_slab != seems_to_have_slab(size_class)) has_slab_[index_of(size_class)].store(has_slab, kRelaxed);
}

void Heap::move(Slab& slab, SlabState state) {
  delist(slab);
  enlist(slab, state);
}

bool Heap::is_consistent() const {
  bool consistent = true;
  size_t used = 0;
  size_t empty = 0;
  for_each_slab([&](const Slab& slab) {
    consistent = consistent && slab.is_consistent() && slab.owner.load(kRelaxed) == this;
    used += slab.used_bytes();
    if (slab.state == SlabState::kEmpty) empty += slab.span().range.bytes;
  });
  return consistent && used == used_bytes_ && empty == empty_bytes_;
}

}  // namespace arena

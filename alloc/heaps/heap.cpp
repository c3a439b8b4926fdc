// How blocks leave a heap and come back, and how slabs move between its lists.
#include "heaps/heap.hpp"

#include "heaps/active.hpp"
#include "spans/huge_pages.hpp"

namespace arena {
namespace {

// A list that keeps overflowing and running dry doubles, up to this. A longer one keeps larger batches on the fast
// path, and hands their blocks out in a more scattered order.
constexpr size_t kMostListedBytes = 4 * kMiB;
constexpr size_t kMostListed = 4096;

// Slab::careful starts at this. With less, a slab that keeps getting parcels would be marked anew more often.
constexpr uint8_t kCarefulFrees = 255;

// With fewer, threads that only now and then get a block from another would share cache lines.
constexpr uint16_t kForeignFreesSentHome = 64;

// In a forked child, filling the few gaps between the parent's blocks would copy a page for each. A free into the slab
// has copied pages already, and makes it the child's.
bool is_parents(const Slab& slab) {
  return slab.span().generation != current_generation && slab.used > slab.blocks() / 8 * 7;
}

// A class that is little used keeps reusing its first blocks. Were those all at the start of a page, they would compete
// for one set of the processor's cache, so each class starts five cache lines further on than the one before.
size_t blocks_to_skip(const Slab& slab) {
  if (slab.shape().block_bytes > kLargestSmall) return 0;
  return std::min(slab.shape().index_at(index_of(slab.size_class) * 5 * kCacheLine % kPageUnit), kWordBits / 2);
}

// Stops the program if the block is free already.
void vet(const Slab& slab, uintptr_t block, const Bin& bin) {
  const Run run = slab.run_of(block);
  if (slab.is_free(slab.block_index(block)) || link::is_listed(block) ||
      (bin.run().base == run.base && (bin.run().blocks & run.blocks) != 0)) {
    stop_double_free(block);
  }
}

}  // namespace

// ---- Allocating ----

Supply Heap::take(SizeClass size_class, size_t most) {
  Slab* slab = choose_slab(size_class);
  if (slab == nullptr) return {};
  const size_t used_before = slab->used;
  const bool is_first = used_before == 0 && classes_[index_of(size_class)].slabs == 1;
  const Supply supply = slab->take(most, is_first ? blocks_to_skip(*slab) : 0);
  live_ += (slab->used - used_before) * slab->shape().block_bytes;
  slab->span().tick = terms.tick;
  slab->span().generation = current_generation;
  if (slab->used == slab->blocks()) {
    delist(*slab);
    enlist(*slab, SlabState::kFull);
  } else {
    recount(*slab);
  }
  report();
  return supply;
}

void Heap::refill(SizeClass size_class, const Supply& supply, size_t room) {
  if (room == 0) room = room_for(size_class);
  classes_[index_of(size_class)].capacity = static_cast<uint16_t>(room);
  bin(size_class).refill(supply, shape_of(size_class), room);
}

// A longer list is faster than a cache of empty slabs, so it is the first to borrow.
bool Heap::may_double_bin(SizeClass size_class) {
  const size_t room = classes_[index_of(size_class)].capacity;
  const size_t bytes = room * shape_of(size_class).block_bytes;
  if (!bin(size_class).has_overflowed() || 2 * room > kMostListed || 2 * bytes > kMostListedBytes) return false;
  if (account.borrowed + bytes <= terms.lendable) return true;
  account.most_refused.raise_to(account.borrowed + bytes);
  return false;
}

size_t Heap::room_for(SizeClass size_class) {
  const ClassShape& shape = shape_of(size_class);
  const size_t room = classes_[index_of(size_class)].capacity;
  if (room == 0) return shape.listed;
  if (!may_double_bin(size_class)) return room;
  const size_t bytes = room * shape.block_bytes;
  account.borrowed.add(bytes);
  borrowed_for_bins_ += bytes;
  return 2 * room;
}

// A slab with room, at the front of the recent ones.
Slab* Heap::choose_slab(SizeClass size_class) {
  constexpr int kMostSkipped = 64;
  Slab* slab = slab_with_room(size_class);
  for (int skipped = 0; slab != nullptr && is_parents(*slab); slab = slab_with_room(size_class)) {
    if (++skipped > kMostSkipped) return reuse_empty(size_class);
    delist(*slab);
    enlist(*slab, SlabState::kFull);
  }
  if (slab == nullptr) return reuse_empty(size_class);
  if (slab->state != SlabState::kRecent) {
    delist(*slab);
    enlist(*slab, SlabState::kRecent);
  }
  return slab;
}

Slab* Heap::slab_with_room(SizeClass size_class) const {
  const OfClass& of_class = classes_[index_of(size_class)];
  Span* span = of_class.recent.empty() ? of_class.swept.front() : of_class.recent.front();
  return span == nullptr ? nullptr : &Slab::of(*span);
}

size_t Heap::granules_for(SizeClass size_class) const {
  const ClassShape& shape = shape_of(size_class);
  return classes_[index_of(size_class)].slabs < kStarterSlabs ? shape.starter_granules : shape.granules;
}

// One of the class's other size serves too, since its pages are resident already.
Slab* Heap::reuse_empty(SizeClass size_class) {
  const ClassShape& shape = shape_of(size_class);
  for (const size_t granules : {granules_for(size_class), size_t{shape.granules}, size_t{shape.starter_granules}}) {
    Span* span = empties_.newest(granules);
    if (span == nullptr || span->range.start % Slab::alignment_for(size_class) != 0) continue;
    empties_.remove(*span);
    Slab& slab = Slab::of(*span);
    if (slab.size_class != size_class) {
      slab.format(size_class);
      route(slab);
    }
    enlist(slab, SlabState::kRecent);
    classes_[index_of(size_class)].recent.move_to_front(*span);
    return &slab;
  }
  return nullptr;
}

Slab::Made Heap::add_slab(SizeClass size_class, HeldLock held) {
  const size_t granules = granules_for(size_class);
  const size_t siblings = classes_[index_of(size_class)].slabs;
  Slab::Made made;
  {
    const os::Unlocked unlocked(held);
    made = Slab::make(size_class, granules, *this, shard, siblings);
  }
  if (made.slab == nullptr) return made;
  route(*made.slab);
  made.slab->span().generation = current_generation;
  enlist(*made.slab, SlabState::kRecent);
  classes_[index_of(size_class)].recent.move_to_front(made.slab->span());

  // A shared heap's cache stays small, since no thread would make it give way to its large blocks.
  if (!may_double_bin(size_class) && (kind != HeapKind::kShared || empties_.room() == 0)) empties_.note_miss();

  // Empty slabs of the wrong size serve the next one, once they have merged.
  Budget budget(Budget::kSlice / 4);
  release_empties_down_to(empties_.left_after(made.new_bytes), budget);
  return made;
}

// ---- Freeing ----

bool Heap::free(Slab& slab, uintptr_t block, Bin& into) {
  slab.careful != 0 || link::is_marked(block) ? vet(slab, block, into) : slab.check_block(block);
  if (!into.push(block)) return put(slab, block);
  if (slab.careful != 0 && --slab.careful == 0) {
    slab.mark_free_blocks();
    into.mark_run();
    route(slab);
  }
  return false;
}

// A thread that was handed a few blocks sends them home, or it would soon write to the cache lines of their neighbours'
// thread. Threads that trade blocks all the time share those lines anyway, and keeping the blocks saves the
// trip and the memory in transit. In a careful slab, a block may be free already without showing it.
bool Heap::try_keep_foreign(const Slab& slab, uintptr_t block) {
  if (classes_[index_of(slab.size_class)].capacity == 0 || (page_map::route_of(block).load(kRelaxed) & kCareful) != 0)
    return false;
  if (foreign_frees_ < kForeignFreesSentHome) return ++foreign_frees_, false;
  slab.check_block(block);
  return bin(slab.size_class).push(block);
}

// The parcel's carrier is wiped.
void Heap::receive(Slab& slab, Parcel parcel) {
  const size_t index = slab.block_index(parcel.block);
  const Run binned = bin(slab.size_class).run();
  if ((parcel.blocks & bit(index % kWordBits)) == 0) stop_overwritten_list(parcel.block);
  if (binned.base == slab.block_at(align_down(index, kWordBits)) && (binned.blocks & parcel.blocks) != 0) {
    stop_double_free(binned.base + lowest_bit(binned.blocks & parcel.blocks) * slab.shape().stride);
  }
  const size_t count = count_bits(parcel.blocks);
  live_ -= count * slab.shape().block_bytes;
  if (slab.put(index / kWordBits, parcel.blocks, count)) on_alarm(slab);
}

bool Heap::on_alarm(Slab& slab) {
  if (slab.state == SlabState::kSweeping) return false;
  slab.span().generation = current_generation;
  if (slab.used != 0 && slab.state == SlabState::kRecent) {
    recount(slab);
    return report();
  }
  delist(slab);
  if (slab.used != 0) {
    enlist(slab, SlabState::kRecent);
    return report();
  }
  const bool has_left = discard_empty(slab);
  return report() || has_left;
}

// True if it went to its shard.
bool Heap::discard_empty(Slab& slab) {
  slab.state = SlabState::kEmpty;
  if (slab.span().trial != 0)
    huge_pages::judge(slab.span(), Range::between(slab.block_at(0), slab.block_at(slab.blocks())));
  if (empties_.add(slab.span())) return false;
  give_to_shard(slab.span());
  return true;
}

void Heap::give_to_shard(Span& span) {
  set_routes(span.range, 0);
  spans::give(span);
}

// ---- The lists ----

void Heap::hand_over(Slab& slab, Heap& to) {
  const uint8_t tick = slab.span().tick;
  delist(slab);
  to.enlist(slab, slab.state);
  slab.span().tick = tick;
  to.route(slab);
  slab.owner.store(&to, kRelease);
}

void Heap::route(const Slab& slab) const {
  set_routes(slab.span().range, tag == 0 ? 0 : tag + bin_offset(slab.size_class) + (slab.careful != 0 ? kCareful : 0));
}

void Heap::make_careful(Slab& slab) const {
  if (std::exchange(slab.careful, kCarefulFrees) == 0) route(slab);
}

void Heap::enlist(Slab& slab, SlabState state) {
  OfClass& of_class = classes_[index_of(slab.size_class)];
  slab.state = state;
  slab.span().tick = terms.tick;
  ++of_class.slabs;
  (state == SlabState::kFull    ? full_
   : state == SlabState::kSwept ? of_class.swept
                                : of_class.recent)
      .push_back(slab.span());
  if (state == SlabState::kRecent) {
    recount(slab);
  } else {
    slab.alarm = static_cast<uint16_t>(slab.used - 1);
  }
  update_hint(slab.size_class);
}

void Heap::delist(Slab& slab) {
  OfClass& of_class = classes_[index_of(slab.size_class)];
  const SlabState state = slab.state;
  --of_class.slabs;
  (state == SlabState::kFull    ? full_
   : state == SlabState::kSwept ? of_class.swept
                                : of_class.recent)
      .remove(slab.span());
  loose_ -= std::exchange(slab.loose_pages, 0) * kPageUnit;
  update_hint(slab.size_class);
}

// For a recent slab.
void Heap::recount(Slab& slab) {
  const size_t pages = slab.count_loose_pages();
  loose_ += (pages - std::exchange(slab.loose_pages, static_cast<uint8_t>(pages))) * kPageUnit;
  slab.alarm = static_cast<uint16_t>(slab.next_alarm());
}

// Other threads read it at each new slab, so it is written only when it changes.
void Heap::update_hint(SizeClass size_class) {
  if (kind != HeapKind::kShared) return;
  const bool has_slab = slab_with_room(size_class) != nullptr;
  if (has_slab != seems_to_have_slab(size_class)) has_slab_[index_of(size_class)] = has_slab;
}

bool Heap::report(size_t step) {
  const auto is_off = [](size_t difference, size_t by) { return difference != 0 && difference + by - 1 >= 2 * by - 1; };
  step = std::max<size_t>(step, 1);
  if (is_off(live_ - reported_live_, step)) {
    account.note_live(static_cast<ptrdiff_t>(live_ - reported_live_));
    reported_live_ = live_ + 0;
  }
  if (!is_off(loose_ - reported_loose_, step == 1 ? 1 : 2 * kReportStep)) return false;
  account.loose.add(loose_ - std::exchange(reported_loose_, loose_));
  return true;
}

size_t Heap::binned_blocks(SizeClass size_class) const {
  const Bin& its = bins_[index_of(size_class)];
  return classes_[index_of(size_class)].capacity - its.room() + count_bits(its.run().blocks);
}

bool Heap::is_consistent() const {
  bool consistent = true;
  size_t loose = 0;
  size_t empty = 0;
  for_each_slab([&](const Slab& slab) {
    consistent = consistent && slab.is_consistent() && owns(slab);
    loose += slab.loose_pages * kPageUnit;
    if (slab.state == SlabState::kEmpty) empty += slab.span().range.bytes;
  });
  return consistent && loose == loose_ && empty == empties_.bytes();
}

// ---- Sending ----

// A private heap may be gone once the chain is in, and nobody else can reach what waits for it.
void send(Heap& owner, const Chain& chain) {
  if (owner.kind == HeapKind::kPrivate) return static_cast<void>(owner.inbox.add(chain));
  account.travelling.add(chain.freight().weight);
  account.travelling_bytes.add(chain.freight().bytes);
  if (owner.inbox.add(chain)) active::add(owner);
}

void send_block(Slab& slab, uintptr_t block) {
  const Parcel parcel{block, slab.run_of(block).blocks};
  if (link::is_listed(block)) stop_double_free(block);
  Chain chain;
  chain.add(parcel, slab.shape().block_bytes);
  send(*slab.owner.load(kAcquire), chain);
}

}  // namespace arena

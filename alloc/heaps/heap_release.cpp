// What a heap can let go of, in slices. Nothing here decides when.
#include "heaps/heap.hpp"

namespace arena {
namespace {

// The sender gathered these blocks without reading them, so one may be in a bin's list as well.
void check_unlisted(const Slab& slab, Parcel parcel) {
  const uintptr_t base = slab.run_of(parcel.block).base;
  for (uint64_t blocks = parcel.blocks; blocks != 0; blocks &= blocks - 1) {
    const uintptr_t block = base + lowest_bit(blocks) * slab.shape().stride;
    if (block != parcel.block && link::is_listed(block)) stop_double_free(block);
  }
}

}  // namespace

bool Heap::collect(Budget& budget, Bins bins) {
  if (inbox.empty()) return true;
  Freight freight;
  for (Parcel parcel; !budget.is_spent() && (parcel = inbox.pop()).block != 0; budget.spend(price::kBlock)) {
    Slab& slab = Slab::around(parcel.block);
    const size_t count = count_bits(parcel.blocks);
    freight.add(count * slab.shape().block_bytes);
    if (owns(slab)) remote_frees += count;
    if (bins == Bins::kHeld && bin(slab.size_class).has_listed()) check_unlisted(slab, parcel);
    if (count == slab.used) budget.spend(price::kSpan);
    receive_or_forward(slab, parcel);
  }
  if (kind != HeapKind::kPrivate) {
    account.travelling.subtract(freight.weight);
    account.travelling_bytes.subtract(freight.bytes);
  }
  report();
  return !budget.is_spent();
}

// If collecting frees the slab, the block was free already.
void Heap::look_for_parcels(Slab& slab, uintptr_t block) {
  Budget budget;
  collect(budget);
  if (!slab.span().is(SpanKind::kSlab) || !owns(slab)) stop_double_free(block);
  if (slab.careful == 0 && (page_map::route_of(block).load(kRelaxed) & kCareful) != 0) make_careful(slab);
}

// A slab may have changed hands since its blocks set out, or since they came into a bin.
void Heap::receive_or_forward(Slab& slab, Parcel parcel) {
  if (Heap& owner = *slab.owner.load(kAcquire); &owner != this) {
    Chain chain;
    chain.add(parcel, slab.shape().block_bytes);
    return send(owner, chain);
  }
  if (!parcel.is_single()) {
    make_careful(slab);
  } else if (slab.careful == 0) {
    link::mark(parcel.block);
  }
  receive(slab, parcel);
}

bool Heap::flush(Budget& budget) {
  foreign_frees_ = 0;
  for_each_class([&](SizeClass size_class) {
    if (classes_[index_of(size_class)].capacity == 0) return;
    for (Bin& its = bin(size_class); its.has_listed() && !budget.is_spent(); budget.spend(price::kBlock)) {
      const uintptr_t block = its.pop_listed();
      Slab& slab = Slab::around(block);
      if (slab.used == 1) budget.spend(price::kSpan);
      receive_or_forward(slab, {block, slab.run_of(block).blocks});
    }
    if (!budget.is_spent()) close_bin(size_class);
  });
  report();
  return !budget.is_spent();
}

void Heap::close_bin(SizeClass size_class) {
  const ClassShape& shape = shape_of(size_class);
  const size_t room = std::exchange(classes_[index_of(size_class)].capacity, 0);
  const size_t borrowed = std::min(subtract_or_zero(room, shape.listed) * shape.block_bytes, borrowed_for_bins_);
  borrowed_for_bins_ -= borrowed;
  account.borrowed.subtract(borrowed);

  if (const Run run = bin(size_class).close(); run.blocks != 0) give_back(size_class, run);
}

// The run's blocks go back as they came, so they need no more care than before.
void Heap::give_back(SizeClass size_class, Run run) {
  const Parcel parcel{run.base + lowest_bit(run.blocks) * shape_of(size_class).stride, run.blocks};
  Slab& slab = Slab::around(parcel.block);
  owns(slab) ? receive(slab, parcel) : receive_or_forward(slab, parcel);
}

bool Heap::release_empties(Age age, Budget& budget) {
  const auto ticks = static_cast<uint8_t>(terms.tick - aged_at);
  if (age == Age::kAny || ticks != 0) empties_.shrink(ticks > 1 ? Age::kAny : age);
  aged_at = terms.tick + 0;
  return release_empties_down_to(empties_.room(), budget);
}

// A class's recent slabs are in the order of their age, but for the first, which blocks are being taken from.
bool Heap::sweep(Age age, Budget& budget, HeldLock held) {
  for (const OfClass& of_class : classes_) {
    while (!of_class.recent.empty() && !budget.is_spent()) {
      Span* span = of_class.recent.front();
      if (!has_age(span->tick, age) || Slab::of(*span).used == 0) span = of_class.recent.after(*span);
      if (span == nullptr || !has_age(span->tick, age)) break;
      sweep(Slab::of(*span), budget, held);
    }
  }
  report(0);
  return !budget.is_spent();
}

// While the lock is let go, blocks may come back to the slab, and none can leave it.
void Heap::sweep(Slab& slab, Budget& budget, HeldLock held) {
  budget.spend(price::kSpan);
  delist(slab);
  const uint64_t pages = slab.free_pages();
  if (const uint64_t absent = slab.absent_pages; (pages & ~absent) != 0) {
    slab.state = SlabState::kSweeping;
    make_careful(slab);
    const size_t used_before = slab.used;
    uint64_t returned = 0;
    {
      const os::Unlocked unlocked(held);
      returned = slab.return_pages(pages, absent, budget);
    }
    slab.absent_pages |= returned;
    make_careful(slab);
    account.swept.add(count_bits(returned) * kPageUnit);
    if (slab.used != used_before && slab.used != 0) return enlist(slab, SlabState::kRecent);
  }
  slab.used != 0 ? enlist(slab, SlabState::kSwept) : static_cast<void>(discard_empty(slab));
}

bool Heap::is_bare() const {
  return empties_.room() == 0 && empties_.bytes() == 0 && std::ranges::all_of(classes_, [](const OfClass& of_class) {
           return of_class.recent.empty() && of_class.capacity == 0;
         });
}

// No link may stay behind in a block that will be handed out again.
void Heap::drop_everything() {
  inbox.clear();
  for_each_class([this](SizeClass size_class) {
    if (classes_[index_of(size_class)].capacity == 0) return;
    Bin& its = bin(size_class);
    while (its.has_listed()) its.pop_listed();
    its.close();
    close_bin(size_class);
  });
  Budget budget = Budget::endless();
  release_empties(Age::kAny, budget);
  for_each_slab([this](Slab& slab) {
    delist(slab);
    give_to_shard(slab.span());
  });
  live_ = 0;
  report(0);
}

void Heap::forget_everything() {
  account.borrowed.subtract(std::min<size_t>(borrowed_bytes(), account.borrowed));
  account.loose.subtract(std::min<size_t>(reported_loose_, account.loose));
  inbox.clear();
  empties_ = {};
  loose_ = reported_loose_ = borrowed_for_bins_ = 0;
  full_ = {};
  bins_ = {};
  classes_ = {};
  for (Relaxed<bool>& hint : has_slab_) hint = false;
}

}  // namespace arena

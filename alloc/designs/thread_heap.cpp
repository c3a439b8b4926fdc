#include "designs/thread_heap.hpp"

#include "designs/delivery.hpp"

namespace arena {

void ThreadHeap::free(Slab& slab, uintptr_t block) {
  look_at(block);
  Heap& owner = *slab.owner.load(kAcquire);
  if (&owner == this) {
    slab.check_block(block);
    if (bin(slab.size_class).push(block)) return;
    put(slab, block);
    sweep_if_due();
  } else if (owner.kind == HeapKind::kThread) {
    keep_or_send(block, slab, owner);
  } else {
    delivery::deliver(slab, slab.run_of(block));
  }
}

// A block that the bin has room for stays for this thread's next allocation: it is in this core's cache, and need not
// travel. A bin has no room until its first refill, so a thread that only frees keeps nothing. Blocks under a cache
// line always go home, or two threads would soon be writing to one line.
void ThreadHeap::keep_or_send(uintptr_t block, const Slab& slab, Heap& owner) {
  if (!hoards && slab.shape().block_bytes >= kCacheLine && !outbox_.covers(block, slab.size_class)) {
    slab.check_block(block);  // the outbox has its own check
    if (bin(slab.size_class).push(block)) return;
  }
  outbox_.add(block, slab, owner, delivery::send);
}

// A parcel can arrive after its slab has moved on.
void ThreadHeap::collect() {
  Chain::unpack(inbox.take(), [this](Slab& slab, Run run) {
    note_remote_frees(count_bits(run.blocks));
    owns(slab) ? put(slab, run) : delivery::deliver(slab, run);
  });
  sweep_if_due();
}

void ThreadHeap::flush() {
  for (Bin& each : bins_) {
    each.flush([this](Slab& slab, Run run) {
      Heap& owner = *slab.owner.load(kAcquire);
      &owner == this ? put(slab, run) : outbox_.add(run, slab, owner, delivery::send);
    });
  }
  outbox_.flush(delivery::send);
  large_cache_.flush();
}

void ThreadHeap::tidy_up(Tidiness tidiness) {
  flush();
  collect();
  tidied_at_ = current_tick.load(kRelaxed);
  untidy_.store(tidy(tidiness), kRelaxed);
}

// The gate was closed to see whether the owner sleeps. It does not, so it does the visitor's work itself.
void ThreadHeap::catch_up() {
  if (trim_requested_.exchange(false, kRelaxed)) {
    tidy_up(Tidiness::kEverything);
  } else if (tidied_at_ != current_tick.load(kRelaxed)) {
    tidy_up(Tidiness::kRoutine);
  } else {
    collect();
  }
  note_untidy();
}

}  // namespace arena

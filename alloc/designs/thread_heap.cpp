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
    slab.check_block(block);
    if (!try_keep(block, slab.size_class)) outbox_.add(block, slab, owner, delivery::send);
  } else {
    delivery::deliver(slab, slab.run_of(block));
  }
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

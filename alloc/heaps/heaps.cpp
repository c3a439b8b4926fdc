#include "heaps/heaps.hpp"

#include "heaps/audit.hpp"
#include "spans/shard.hpp"

namespace arena {
namespace {

// The slabs' records say whose they are, and their flags are whole at every instruction.
void rebuild(Heap& heap) {
  heap.forget_lists();
  spans::for_each_shard([&](const spans::Shard& shard) {
    shard.records.for_each([&](Span& span) {
      if (heap.has(Slab::of(span))) heap.relist(Slab::of(span));
    });
  });
  audit::request();
}

}  // namespace

void Heaps::enter(Heap& heap, HeapKind kind, size_t number) {
  heap.kind = kind;
  heap.number = static_cast<uint16_t>(number);
  heap.shard = number % spans::kShards;
  heap.sees_frees = kind == HeapKind::kLocked;
  if (kind == HeapKind::kOwn) heap.empties_.hoard();
  heap.older = newest.load(kRelaxed);
  newest.store(&heap, kRelease);
  made.add(1);
}

// The record of a thread that loses the race was never touched.
Heap* Heaps::make_in(Atomic<Heap*>& slot, HeapKind kind, size_t number) {
  Heap* fresh = bookkeeping::make<Heap>();
  const os::Guard guard(registry_lock);
  if (Heap* heap = slot.load(kRelaxed); heap != nullptr || fresh == nullptr) return heap;
  enter(*fresh, kind, number);
  slot.store(fresh, kRelease);
  return fresh;
}

void Heaps::before_fork() {
  for_each([](Heap& heap) { heap.lock.drain(); });
}

void Heaps::after_fork_in_child() {
  for_each([](Heap& heap) {
    if (heap.lock.reclaim()) rebuild(heap);
  });
}

}  // namespace arena

#include "heaps/shared_heap.hpp"

#include "heaps/active.hpp"
#include "spans/shard.hpp"

namespace arena {

Supply SharedHeap::supply(SizeClass size_class, size_t most) {
  Budget budget(Budget::kSlice / 4);
  collect(budget);
  Supply blocks = take(size_class, most);
  if (blocks.run.blocks == 0 && add_slab(size_class, HeldLock(lock)).slab != nullptr) blocks = take(size_class, most);
  active::add_held(*this);
  return blocks;
}

Allocation SharedHeap::allocate(SizeClass size_class) {
  if (!bin(size_class).empty()) return bin(size_class).allocate();
  Supply blocks = supply(size_class, kWordBits);
  if (blocks.run.blocks == 0) return {};
  if (bin(size_class).empty()) {
    refill(size_class, blocks);
  } else {  // another thread refilled it while the lock was let go
    give_back(size_class, blocks.run);
  }
  return bin(size_class).allocate();
}

void SharedHeap::take_back(Slab& slab, uintptr_t block, Bin& into) {
  if (link::is_marked(block)) look_for_parcels(slab, block);
  if (free(slab, block, into)) on_alarm(slab);
  active::add_held(*this);
}

namespace shared_heaps {
namespace {

constinit SharedHeap first;

// The owner of slabs that a fork has torn from their heap. What is freed there stays in its inbox.
constinit Heap* lost = nullptr;

void give_up(SharedHeap& heap) {
  if (lost == nullptr) lost = bookkeeping::make<Heap>();
  if (lost == nullptr) stop("out of memory in the child of a fork", 0);
  lost->kind = HeapKind::kPrivate;
  spans::for_each_shard([&](const spans::Shard& shard) {
    for (SpanRecords::Page* page = shard.records.newest_page(); page != nullptr; page = page->older) {
      for (Span& span : page->spans) {
        if (!span.is(SpanKind::kSlab) || !heap.owns(Slab::of(span))) continue;
        set_routes(span.range, 0);
        Slab::of(span).owner.store(lost, kRelease);
      }
    }
  });
  heap.forget_everything();
}

}  // namespace

SharedHeap& get(size_t index, Route tag) {
  if (SharedHeap* heap = find(index)) return *heap;
  SharedHeap* made = index == 0 ? &first : bookkeeping::make<SharedHeap>();
  if (made == nullptr) return get(0, tag);
  const os::Guard guard(registry_lock);
  if (SharedHeap* heap = find(index)) return *heap;  // `made` was never touched
  made->shard = index % spans::kShards;
  made->tag = tag;
  count.raise_to(index + 1);
  all[index].store(made, kRelease);
  return *made;
}

// A turn of the loop fails only when the slab has just changed hands.
void free(Slab& slab, uintptr_t block) {
  for (Heap* owner = nullptr; (owner = slab.owner.load(kAcquire))->kind == HeapKind::kShared;) {
    auto& heap = static_cast<SharedHeap&>(*owner);
    const os::Guard guard(heap.lock);
    if (heap.owns(slab)) return heap.take_back(slab, block, heap.bin(slab.size_class));
  }
  send_block(slab, block);
}

void before_fork() {
  registry_lock.drain();
  for_each([](SharedHeap& heap) { heap.lock.drain(); });
}

void after_fork_in_child() {
  for_each([](SharedHeap& heap) {
    if (heap.lock.reclaim()) give_up(heap);
  });
}

}  // namespace shared_heaps
}  // namespace arena

#include "designs/thread.hpp"

#include "designs/locked_heap.hpp"
#include "spans/bookkeeping.hpp"
#include "spans/spans.hpp"

namespace arena::threads {
namespace {

// Under the registry's lock; `spare` is also read without it, as a hint.
constinit Atomic<ThreadHeap*> spare{nullptr};

constexpr size_t kMostHeaps = UINT32_MAX / kTagStep;  // a million: each has a tag of its own
constinit Atomic<size_t> heaps_made{0};               // relaxed: it only has to give each heap a number of its own

ThreadHeap* take_spare() {
  if (!has_spare_heap()) return nullptr;
  const os::Guard guard(registry_lock);
  ThreadHeap* heap = spare.load(kRelaxed);
  if (heap != nullptr) spare.store(heap->next, kRelaxed);
  return heap;
}

// Threads often start together, so its page faults are taken before the lock.
ThreadHeap* make_heap() {
  const uintptr_t window = spans::first_window();
  void* memory =
      window == 0 || heaps_made.load(kRelaxed) >= kMostHeaps ? nullptr : bookkeeping::allocate(sizeof(ThreadHeap));
  if (memory == nullptr) return nullptr;
  const size_t tag = (heaps_made.fetch_add(1, kRelaxed) + 1) * kTagStep;
  if (tag > UINT32_MAX) return nullptr;
  auto* heap = new (memory) ThreadHeap(static_cast<page_map::Route>(tag));
  heap->look_at(window);
  const os::Guard guard(registry_lock);
  heap->older = newest_thread_heap.load(kRelaxed);
  newest_thread_heap.store(heap, kRelease);
  return heap;
}

}  // namespace

bool has_spare_heap() { return spare.load(kRelaxed) != nullptr; }

ThreadHeap* attach_heap() {
  if (this_thread.stage != Thread::Stage::kEnrolled) return nullptr;
  ThreadHeap* heap = take_spare();
  if (heap == nullptr) heap = make_heap();
  this_thread.heap = heap;
  this_thread.connect();
  return heap;
}

void detach_heap() {
  ThreadHeap* heap = std::exchange(this_thread.heap, nullptr);
  this_thread.connect();
  if (heap == nullptr) return;
  {
    const ThreadHeap::Stay stay(*heap);
    heap->flush();
    heap->collect();
    design->retire(*heap);
  }
  const os::Guard guard(registry_lock);
  heap->next = spare.load(kRelaxed);
  spare.store(heap, kRelaxed);
}

}  // namespace arena::threads

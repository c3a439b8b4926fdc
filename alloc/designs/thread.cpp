#include "designs/thread.hpp"

#include "designs/locked_heap.hpp"
#include "spans/bookkeeping.hpp"
#include "spans/spans.hpp"

namespace arena::threads {
namespace {

// Under the registry's lock; `spare` is also read without it, as a hint.
constinit Atomic<ThreadHeap*> spare{nullptr};
constinit page_map::Route last_tag = 0;

ThreadHeap* make_heap() {
  if (last_tag == UINT32_MAX / kTagStep * kTagStep) return nullptr;  // a million threads at once
  const uintptr_t window = spans::first_window();
  void* memory = window == 0 ? nullptr : bookkeeping::allocate(sizeof(ThreadHeap));
  if (memory == nullptr) return nullptr;
  last_tag += kTagStep;
  auto* heap = new (memory) ThreadHeap(last_tag);
  heap->look_at(window);
  heap->older = newest_thread_heap.load(kRelaxed);
  newest_thread_heap.store(heap, kRelease);
  return heap;
}

}  // namespace

bool has_spare_heap() { return spare.load(kRelaxed) != nullptr; }

ThreadHeap* attach_heap() {
  if (this_thread.stage != Thread::Stage::kEnrolled) return nullptr;
  const os::Guard guard(registry_lock);
  ThreadHeap* heap = spare.load(kRelaxed);
  if (heap != nullptr) {
    spare.store(heap->next, kRelaxed);
  } else {
    heap = make_heap();
  }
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

#include "designs/visits.hpp"

namespace arena::visits {
namespace {

constinit uint32_t fences = 0;

// Without the fence no heap is ever visited, and each thread tidies its own at its next call.
constinit bool fence_is_refused = false;

}  // namespace

bool close_all() {
  bool any_was_open = false;
  for_each_thread_heap([&](ThreadHeap& heap) {
    if (!heap.is_open()) return;
    any_was_open = true;
    heap.close(fences);
  });
  return any_was_open;
}

bool begin(ThreadHeap& heap) {
  if (heap.is_open()) return false;
  if (heap.needs_fence(fences) && !fence_is_refused) {  // one fence serves every gate that was closed before it
    fence_is_refused = !os::fence_all_threads();
    if (!fence_is_refused) ++fences;
  }
  return heap.try_visit(fences);
}

void clear_backlog(ThreadHeap& heap) {
  if (!lock.try_lock()) return;
  heap.close(fences);
  if (begin(heap)) {
    heap.collect();
    heap.note_untidy();
    heap.end_visit();
  }
  lock.unlock();
}

}  // namespace arena::visits

#include "designs/visits.hpp"

#include "designs/thread.hpp"
#include "os/process.hpp"

namespace arena::visits {
namespace {

constinit uint32_t fences = 0;

// Without the fence no heap is ever visited, and each thread tidies its own at its next call.
constinit bool fence_is_refused = false;

// Long enough for a thread that was preempted to run again, and short enough to keep all the others waiting.
constexpr os::Milliseconds kPatience = 200;

using Hold = ThreadHeap::Hold;

// Takes the heap as far as it can without waiting. False if waiting may take it further.
bool try_hold(ThreadHeap& heap) {
  const bool is_own = &heap == this_thread.heap;
  if (heap.hold != Hold::kBarred) return heap.hold == Hold::kHeld || heap.was_stuck;
  if (!is_own && heap.needs_fence(fences)) {
    fence_is_refused = fence_is_refused || !os::fence_all_threads();
    if (fence_is_refused) return true;
    ++fences;
  }
  if (heap.is_owner_inside()) return heap.was_stuck || is_own;
  heap.hold = Hold::kHeld;
  return true;
}

void collect_for(ThreadHeap& heap) {
  if (!begin(heap)) return;
  heap.collect();
  heap.note_untidy();
  heap.end_visit();
}

}  // namespace

void hold_all() {
  for (const os::Milliseconds end = os::now() + kPatience;; os::nap()) {
    for_each_thread_heap([](ThreadHeap& heap) {
      if (heap.hold != Hold::kNone) return;
      if (heap.is_open()) heap.was_stuck = false;
      if (heap.try_bar(fences)) heap.hold = Hold::kBarred;
    });
    bool is_done = true;
    for_each_thread_heap([&](ThreadHeap& heap) { is_done = try_hold(heap) && is_done; });
    if (is_done || os::now() >= end) break;
  }

  // An owner may stay inside for ever, as in the child of a fork. It is not waited for again until it has moved.
  for_each_thread_heap([](ThreadHeap& heap) {
    heap.was_stuck = heap.hold != Hold::kHeld;
    if (heap.hold == Hold::kBarred) release(heap);
  });
}

void release(ThreadHeap& heap) {
  heap.hold = Hold::kNone;
  heap.end_visit();
}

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
  collect_for(heap);
  lock.unlock();
}

void clear_all_backlogs() {
  if (!lock.try_lock()) return;
  for_each_thread_heap([](ThreadHeap& heap) {
    if (!heap.inbox.empty()) heap.close(fences);
  });
  for_each_thread_heap([](ThreadHeap& heap) {
    if (!heap.inbox.empty()) collect_for(heap);
  });
  lock.unlock();
}

}  // namespace arena::visits

// The calling thread's own state, and its life from its first call to its end.
#pragma once

#include "designs/thread_heap.hpp"

namespace arena {

struct LockedHeap;

// The gate of every thread that has made no call yet. It never opens.
inline constinit Gate gate_of_new_threads;

// Relaxed: it may change at any time, and a thread heeds it from its next connect().
inline constinit Atomic<bool> divert_all_allocations{false};

// Set at start, before any thread has a heap.
inline constinit bool divert_all_calls = false;
inline constinit bool delete_is_all_ours = false;

// Initial-exec storage is scarce when the library arrives by dlopen, so this stays near 100 bytes.
struct Thread {
  enum class Stage : uint8_t {
    kNew,       // nothing would tell us of its end, so it must not get a heap
    kEnrolled,  // we will hear of its end
    kEnded,     // and have; later destructors may still allocate
  };

  // Where the fast paths go: the heap's gate, or `dead_end` to divert every call to the slow path.
  Gate* allocating = &gate_of_new_threads;
  Gate* freeing = &gate_of_new_threads;
  Gate* deleting = &gate_of_new_threads;   // for sized delete; see api/new.cpp
  Gate* unsampled = &gate_of_new_threads;  // for an allocation that only the heap profile had to see

  ThreadHeap* heap = nullptr;
  LockedHeap* arena = nullptr;  // the last one used, in `arenas`
  uint32_t youth_spent = 0;     // see tiered.cpp
  uint16_t looked_at = 0;       // the clock's low bits; see upkeep.cpp
  uint8_t clock_looks = 0;      // this many allocations are diverted to read it
  Stage stage = Stage::kNew;
  uint8_t frees_while_new = 0;
  bool is_watched = false;  // diverts both kinds of call

  // Never opens. Each thread has its own, because even a closed gate is written to.
  Gate dead_end;

  // Call after a change of `heap` or of what is diverted.
  void connect() {
    freeing = heap == nullptr || is_watched || divert_all_calls ? &dead_end : heap;
    deleting = delete_is_all_ours ? freeing : &dead_end;
    unsampled = clock_looks == 0 ? freeing : &dead_end;
    allocating = divert_all_allocations.load(kRelaxed) ? &dead_end : unsampled;
  }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Thread this_thread;

namespace threads {

// Enrolled threads that have not ended, and all that ever were. Relaxed: they steer the helper thread only.
inline constinit Atomic<uint32_t> living{0};
inline constinit Atomic<uint32_t> ever{0};

// Whether a heap can be had without making one.
bool has_spare_heap();

// Gives an enrolled thread a heap. Null for any other, or if memory ran out.
ThreadHeap* attach_heap();

// Gives the calling thread's heap to the spare ones.
void detach_heap();

}  // namespace threads
}  // namespace arena

// The calling thread's own state.
#pragma once

#include "designs/design.hpp"

namespace arena {

// The gate of every thread that has made no call yet. It never opens.
inline constinit Gate gate_of_new_threads;

// Relaxed: a thread that misses a change keeps its way until it connects again.
inline constinit Atomic<bool> divert_refills{false};

// Set at start, before any thread has a cache.
inline constinit bool divert_all_calls = false;
inline constinit bool delete_is_all_ours = false;

// Initial-exec storage is scarce when the library arrives by dlopen, so this stays near 100 bytes.
struct Thread {
  enum class Stage : uint8_t {
    kNew,       // nothing would tell us of its end, so it must not get a cache
    kEnrolled,  // we will hear of its end
    kEnded,     // and have; later destructors may still allocate
  };

  // Where the fast paths go: the cache's gate, or `dead_end` to divert every call to the slow path.
  Gate* allocating = &gate_of_new_threads;  // from the run of a small class
  Gate* refilling = &gate_of_new_threads;   // for any other allocation
  Gate* freeing = &gate_of_new_threads;
  Gate* deleting = &gate_of_new_threads;  // for sized delete; see api/new.cpp

  Seat seat;
  Stage stage = Stage::kNew;
  uint8_t frees_while_new = 0;
  uint8_t last_rounds = 0;  // of destructors, that it may still use its cache in
  bool is_noted = false;    // among the program's threads, for the helper
  bool is_watched = false;  // diverts both kinds of call
  bool is_inside = false;   // a slow path; see reentry.hpp

  // Never opens. Each thread has its own, because even a closed gate is written to.
  Gate dead_end;

  // Call after a change of the cache or of what is diverted.
  void connect() {
    freeing = seat.cache == nullptr || is_watched || divert_all_calls ? &dead_end : seat.cache;
    deleting = delete_is_all_ours ? freeing : &dead_end;
    allocating = freeing;
    refilling = divert_refills.load(kRelaxed) ? &dead_end : freeing;
  }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Thread this_thread;

}  // namespace arena

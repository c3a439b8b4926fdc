// Entering the heap of another thread. gate.hpp has the protocol.
#pragma once

#include "heaps/thread_heap.hpp"

namespace arena {

// How much of a heap its visitor has.
enum class Reach : uint8_t {
  kNothing,  // the owner is inside
  kRefused,  // the kernel would not fence it
  kNever,    // it was inside at a fork, and is gone
  kSlabs,    // all but the bins and the outbox
  kAll,
};

// With ARENA_HELPER_THREAD=off, only statistics may call membarrier.
enum class Fence : uint8_t { kIfAllowed, kAlways };

class [[nodiscard]] Visit {
 public:
  // Held by whoever closes gates or visits. An allocating thread only ever tries it.
  static inline constinit os::Lock<os::Rank::kVisit> lock;

  // The rest need that lock.

  // So that the owner's next call shows that it is awake.
  static void close(ThreadHeap& heap);

  // The gate stays closed afterwards. `heap` is not the caller's own.
  explicit Visit(ThreadHeap& heap, Fence fence = Fence::kIfAllowed);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  [[nodiscard]] Reach reach() const { return reach_; }
  explicit operator bool() const { return reach_ >= Reach::kSlabs; }

  // Looks again whether the owner has left. It cannot come back in meanwhile.
  void try_again();

 private:
  ThreadHeap& heap_;
  Fence fence_;
  bool is_barred_ = false;
  Reach reach_ = Reach::kNothing;
};

}  // namespace arena

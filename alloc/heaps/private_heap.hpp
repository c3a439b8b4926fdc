// A heap that a program makes for itself and can drop whole. One thread uses it at a time, so its bins need no lock.
#pragma once

#include "heaps/heap.hpp"

namespace arena {

// No function here needs the lock.
class PrivateHeap : public Heap {
 public:
  // ---- For its user ----

  // Null if memory ran out.
  static PrivateHeap* create(size_t byte_limit, size_t shard);
  void destroy();
  void reset();

  Bin& bin(SizeClass size_class) { return own_bins()[size_class]; }

  // Whether the limit allows a block of that size. If not at first, it takes back the blocks in its runs.
  bool has_room_for(size_t size, size_t alignment);

  // 0 if memory ran out. has_room_for() was true.
  uintptr_t allocate(size_t size, size_t alignment, Fill fill);

  // About what a reset would give up.
  [[nodiscard]] size_t held_bytes() const { return live_bytes() + counted_bytes_; }

  // The span is one of this heap's large blocks. As large::resize(), and within the limit.
  bool resize_large(Span& span, size_t size);

  // ---- For any thread, before it frees one of this heap's blocks ----

  void forget_small(const Slab& slab) {
    if (has_limit()) counted_bytes_.subtract(slab.shape().block_bytes);
  }
  void forget_large(Span& span);

  // In the child of a fork that has torn the registry.
  static void forget_spares() { spare = nullptr; }

 private:
  [[nodiscard]] bool has_limit() const { return byte_limit_ != SIZE_MAX; }
  [[nodiscard]] size_t room() const { return subtract_or_zero(byte_limit_, counted_bytes_); }
  bool find_room(size_t bytes);
  bool refill(SizeClass size_class);

  static inline constinit PrivateHeap* spare = nullptr;  // under the registry's lock

  PrivateHeap* next_spare_ = nullptr;
  size_t byte_limit_ = 0;

  // The large blocks; under a limit also the live blocks in slabs, and those in the bins' runs. A stale value is too
  // high, and errs on the side of the limit.
  Sum counted_bytes_;

  List<Span> large_blocks_;  // under the lock
};

}  // namespace arena

// A heap that a program makes for itself and can drop whole. One thread uses it at a time, so it needs no gate.
#pragma once

#include "heaps/heap.hpp"
#include "large/large.hpp"

namespace arena {

class PrivateHeap : public Heap {
 public:
  // Null if memory ran out.
  static PrivateHeap* create(size_t byte_limit, size_t shard);
  void destroy();
  void reset();

  // Whether the limit allows a block of that size. If not at first, it takes back all that it can.
  bool has_room_for(size_t size, size_t alignment);

  // 0 if memory ran out. has_room_for() was true.
  uintptr_t allocate(size_t size, size_t alignment, Fill fill);

  // About what a reset would give up.
  [[nodiscard]] size_t held_bytes() const { return live_bytes() + large_bytes_ + empties_.bytes(); }

  // The span is one of this heap's large blocks. As large::resize(), and within the limit.
  bool resize_large(Span& span, size_t size);

  // Any thread calls this before it frees a large block of this heap.
  void forget_large(Span& span);

  static void before_fork();
  static void after_fork_in_child();

 private:
  [[nodiscard]] size_t room() const;
  bool make_room(size_t bytes);

  // Guards every private heap's list of large blocks, and the spare heaps.
  static inline constinit os::Lock<os::Rank::kPrivateHeaps> lock;
  static inline constinit PrivateHeap* spare = nullptr;

  PrivateHeap* next_spare_ = nullptr;
  size_t byte_limit_ = 0;
  Sum large_bytes_;  // a stale value is too high, and errs on the side of the limit
  List<Span> large_;
};

}  // namespace arena

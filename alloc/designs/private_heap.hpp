// A heap that a program makes for itself and can drop whole. One thread uses it at a time, so it needs no gate.
#pragma once

#include "os/lock.hpp"
#include "slabs/heap.hpp"
#include "spans/large.hpp"

namespace arena {

class PrivateHeap : public Heap {
 public:
  // Null if memory ran out.
  static PrivateHeap* create(size_t byte_limit);
  void destroy();
  void reset();

  // For sizes that have a class. No block means that the slow path must be taken.
  Allocation allocate_quickly(size_t size) { return bins_[index_of(class_of(size))].allocate(); }

  // 0 if memory ran out or the limit was reached.
  uintptr_t allocate(size_t size, size_t alignment, Fill fill);

  // The slab is this heap's.
  void free(Slab& slab, uintptr_t block) {
    if (bins_[index_of(slab.size_class)].push(block)) return;
    put(slab, block);
    if (wants_sweep()) [[unlikely]] {
      flush(bins_);
      sweep();
    }
  }

  // The span is one of this heap's large blocks. As large::resize(), and within the limit.
  bool resize_large(Span& span, size_t size);

  // Any thread calls this before it frees a large block of this heap.
  void forget_large(Span& span);

  // Guards every private heap's list of large blocks, and the spare heaps.
  static inline constinit os::Lock<os::Rank::kPrivateHeaps> lock;

  PrivateHeap* next = nullptr;  // among the spare ones

 private:
  uintptr_t allocate_large(size_t size, size_t alignment, Fill fill);
  void collect();
  [[nodiscard]] size_t room() const;
  size_t room_for(size_t bytes);

  size_t byte_limit_ = 0;
  Atomic<size_t> large_bytes_{0};  // relaxed: a stale value is too high, and errs on the side of the limit
  List<Span> large_;
  Bins bins_{};
};

}  // namespace arena

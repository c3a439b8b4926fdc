// What one thread has to itself: a bin for each size class, the heap that feeds them, and an outbox for other heaps'
// blocks. All of it is behind the gate. In `arenas` the heap stays empty, and the bins are its per-thread cache.
#pragma once

#include "designs/design.hpp"
#include "designs/gate.hpp"
#include "slabs/heap.hpp"
#include "slabs/outbox.hpp"
#include "spans/large_cache.hpp"

namespace arena {

// Thread heaps are reused and never unmapped, so a thread may send to one whose owner is gone.
class ThreadHeap : public Gate, public Heap {
 public:
  // The owner's stay in the heap, on a slow path.
  class [[nodiscard]] Stay {
   public:
    explicit Stay(ThreadHeap& heap) : heap_(heap) {
      if (heap.force_entry()) [[unlikely]] {
        heap.catch_up();
      }
    }
    Stay(const Stay&) = delete;
    Stay& operator=(const Stay&) = delete;
    ~Stay() { heap_.leave(); }

   private:
    ThreadHeap& heap_;
  };

  explicit ThreadHeap(page_map::Route heap_tag) : Heap(HeapKind::kThread, heap_tag) { set_tag(heap_tag); }

  // ---- For whoever is inside: the owner or a visitor ----

  Bin& bin(SizeClass size_class) { return bins_[index_of(size_class)]; }
  Bin& bin_at(size_t offset) { return *pointer_to<Bin>(address_of(bins_.data()) + offset); }
  LargeCache& large_cache() { return large_cache_; }
  Outbox& outbox() { return outbox_; }

  [[nodiscard]] bool owns(const Slab& slab) const { return slab.owner.load(kRelaxed) == this; }

  // `find_room()` may add a slab of the class before the heap turns to the spans for one.
  template <typename FindRoom>
  Allocation allocate(SizeClass size_class, FindRoom find_room) {
    Bin& from = bin(size_class);
    if (from.empty()) {
      if (!inbox.empty()) collect();
      if (!has_room(size_class)) find_room();
      refill(from, size_class, shape_of(size_class).cached);
    }
    return from.allocate();
  }

  // Any block but a private heap's.
  void free(Slab& slab, uintptr_t block);

  // For a block of another thread's heap.
  void keep_or_send(uintptr_t block, const Slab& slab, Heap& owner);

  // A program that frees more than its bins hold is tearing a structure down, often in the order of its addresses but
  // in several size classes at once, which the processor's prefetcher cannot follow. So we fetch the block that it is
  // about to read, a few strides on.
  void look_ahead(const Slab& slab, uintptr_t block) {
    constexpr size_t kLongestStride = 4 * kKiB;
    constexpr size_t kStrides = 4;
    const uintptr_t stride = block - std::exchange(last_freed_[index_of(slab.size_class)], block);
    if (stride + kLongestStride > 2 * kLongestStride) return;  // in either direction
    const uintptr_t coming = block + kStrides * stride;
    __builtin_prefetch(pointer_to(coming));
    __builtin_prefetch(pointer_to(coming + slab.shape().block_bytes - kBlockAlignment));
  }

  void sweep_if_due() {
    if (wants_sweep()) [[unlikely]] {
      flush();
      sweep();
    }
  }

  // Takes in the parcels that wait in the inbox.
  void collect();

  // Empties the bins, the outbox and the cache of large blocks.
  void flush();

  // Flushes, collects, and lets go of memory.
  void tidy_up(Tidiness tidiness);

  void note_untidy() { untidy_.store(true, kRelaxed); }

  // ---- For any thread ----

  // Whether a visit could free anything. A hint, and so relaxed.
  [[nodiscard]] bool is_untidy() const { return untidy_.load(kRelaxed) || !inbox.empty(); }

  // Has the owner return everything at its next call, for a visitor that found it busy.
  void request_trim() { trim_requested_.store(true, kRelaxed); }

  // How far visits::hold_all() has got with this heap. Under the visits' lock.
  enum class Hold : uint8_t { kNone, kBarred, kHeld };
  Hold hold = Hold::kNone;
  bool was_stuck = false;

  ThreadHeap* older = nullptr;  // in the list of all; constant
  ThreadHeap* next = nullptr;   // among the spare ones; under the registry's lock

 private:
  void catch_up();

  Atomic<bool> untidy_{false};
  Atomic<bool> trim_requested_{false};
  uint8_t tidied_at_ = 0;
  alignas(kCacheLine) Bins bins_{};
  std::array<uintptr_t, kClasses> last_freed_{};
  LargeCache large_cache_;
  Outbox outbox_;
};

// The newest of all thread heaps. Stored with release, to pair with the acquire here.
inline constinit Atomic<ThreadHeap*> newest_thread_heap{nullptr};

template <typename Visit>
void for_each_thread_heap(Visit visit) {
  for (ThreadHeap* heap = newest_thread_heap.load(kAcquire); heap != nullptr; heap = heap->older) visit(*heap);
}

}  // namespace arena

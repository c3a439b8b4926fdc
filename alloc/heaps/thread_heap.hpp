// What one thread has to itself: a heap, an outbox for other heaps' blocks, and its last large blocks. All of it is
// behind the gate. In `arenas` the heap has no slabs, and its bins are the thread's cache.
#pragma once

#include "heaps/gate.hpp"
#include "heaps/heap.hpp"
#include "large/large_cache.hpp"
#include "remote/outbox.hpp"

namespace arena {

// What becomes of a heap's slabs when its thread sleeps or ends.
enum class Slabs : uint8_t { kPassedOn, kKept };

// Thread heaps are reused and never unmapped, so a thread may send to one whose owner is gone.
class ThreadHeap : public Gate, public Heap {
 public:
  // The owner's stay in the heap, on a slow path.
  class [[nodiscard]] Stay {
   public:
    explicit Stay(ThreadHeap& heap) : heap_(heap) {
      heap.enter();
      if (!heap.admits_to_slabs()) [[unlikely]] {
        heap.wake();
      }
    }
    Stay(const Stay&) = delete;
    Stay& operator=(const Stay&) = delete;
    ~Stay() { heap_.leave(); }

   private:
    ThreadHeap& heap_;
  };

  // ---- For the owner ----

  // From the slabs that the heap has. No block if none of the class has room.
  Allocation allocate(SizeClass size_class);

  // No block if memory ran out.
  Allocation allocate_from_new_slab(SizeClass size_class);

  // Any block of a slab, but a private heap's.
  void take_back(Slab& slab, uintptr_t block);

  // A block of another heap. True if parcels were sent.
  bool send_home(Slab& slab, uintptr_t block, Heap& owner);

  // So many in each tick go alone and at once. With more, a thread that frees many would make more atomic operations.
  static constexpr uint16_t kSentSingly = 1024;

  // For tests of the outbox: as if those of this tick had been sent.
  void gather_at_once() { sent_singly_ = kSentSingly, counted_at_ = terms.tick; }

  Outbox& outbox() { return outbox_; }
  [[nodiscard]] const Outbox& outbox() const { return outbox_; }

  // From the cache; null if none fits. `size` is at most kLargestCached.
  Span* reuse_large(size_t size, size_t alignment) {
    Span* span = large_cache_.take(size, alignment);
    if (span != nullptr) count_large(LargeBlock::of(*span).usable_bytes);
    return span;
  }

  // After a large block came from the spans instead, with so many bytes of new pages.
  void note_new_large(bool has_missed_cache, size_t new_bytes);

  // False if the block has to go to its shard.
  bool keep_large(Span& span) {
    const size_t bytes = LargeBlock::of(span).usable_bytes;
    if (!large_cache_.give(span)) return false;
    count_large(0 - bytes);
    return true;
  }

  // ---- For whoever is inside. Those with a budget are false if it ran out first. ----

  // Empties the bins and the outbox.
  bool flush_all(Budget& budget);

  // As release_empties(), and for the large blocks too.
  bool release_caches(Age age, Budget& budget);

  // Hands the slabs with room to the global heap, and the full ones too if the thread has ended.
  enum class Leaving : uint8_t { kToSleep, kForGood };
  bool pass_slabs_on(Leaving leaving, Budget& budget);

  [[nodiscard]] bool holds_nothing() const {
    return is_bare() && large_cache_.room() == 0 && large_cache_.bytes() == 0;
  }
  [[nodiscard]] size_t all_borrowed_bytes() const { return borrowed_bytes() + large_cache_.room(); }

  // ---- For any thread ----

  // Whether a living thread has it. Another may take it at any moment, but finds the gate closed.
  [[nodiscard]] bool has_owner() const { return owned_in_.load(kAcquire) == current_generation + 1U; }

  // Whether its thread was left behind by a fork.
  [[nodiscard]] bool is_inherited() const {
    const uint32_t owned_in = owned_in_.load(kRelaxed);
    return owned_in != 0 && owned_in != current_generation + 1U;
  }

  Slabs slabs = Slabs::kPassedOn;  // constant
  uint8_t global_shard = 0;        // where its slabs are passed on to; constant
  ThreadHeap* older = nullptr;     // in the list of all; constant

  // Notes between the owner and returning/.
  Relaxed<bool> has_woken;  // the owner has come to a closed gate
  Relaxed<bool> is_behind;  // its last slice of ageing did not get done
  Relaxed<bool> must_trim;  // a trim could not wait for it

 private:
  friend class ThreadHeaps;

  void wake();

  // Blocks that come and go through the cache leave the account alone.
  void count_large(size_t bytes) {
    live_ += bytes;
    report(kReportStep + large_cache_.room());
  }

  // One more than the generation of its thread, or 0. Release pairs with the acquire in has_owner().
  Atomic<uint32_t> owned_in_{0};
  ThreadHeap* next_spare_ = nullptr;  // under the registry's lock
  uint16_t sent_singly_ = 0;
  uint8_t counted_at_ = 0;  // the tick of those
  LargeCache large_cache_;
  Outbox outbox_;
};

// All thread heaps there are.
class ThreadHeaps {
 public:
  // A spare heap or a new one, for the calling thread. `tag` is 0 for one of its own. Null if memory ran out.
  static ThreadHeap* attach(Slabs slabs, Route tag = 0);

  // The calling thread ends.
  static void detach(ThreadHeap& heap);

  static void after_fork_in_child();

  // In the child of a fork that came during a visit. Such a heap may be torn, and its gate would never open.
  static void give_up_barred_spares();

  // In the child of a fork: the caller's heap, or null if a visitor was in it.
  static ThreadHeap* inherit(ThreadHeap* own);

  static bool has_spare() { return spare != nullptr; }

  template <typename Visit>
  static void for_each(Visit visit) {
    for (ThreadHeap* heap = newest.load(kAcquire); heap != nullptr; heap = heap->older) visit(*heap);
  }

  // Stored with release, to pair with the acquire in for_each().
  static inline constinit Atomic<ThreadHeap*> newest{nullptr};
  static inline constinit Sum made;
  static inline constinit Sum attached;

 private:
  static ThreadHeap* make(Slabs slabs, Route tag);

  static inline constinit Relaxed<ThreadHeap*> spare;  // under the registry's lock
};

}  // namespace arena

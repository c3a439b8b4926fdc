// A heap is a set of slabs, listed by state so that one with room is found at once, with a bin for each size class in
// front of them. It has no lock: each kind of heap has its own rule for who may hold it. Only `inbox`, the constants
// and what is Relaxed are for other threads.
#pragma once

#include "os/lock.hpp"
#include "remote/inbox.hpp"
#include "slabs/bin.hpp"
#include "spans/span_cache.hpp"

namespace arena {

enum class HeapKind : uint8_t {
  kShared,   // any thread may hold it, under its lock
  kThread,   // its thread, or a visitor
  kPrivate,  // the program's own, which may destroy it at any time
};

// The lock of a shared heap, or none. A heap lets go of it for its system calls.
class HeldLock {
 public:
  HeldLock() = default;
  explicit HeldLock(os::Lock<os::Rank::kHeap>& lock) : lock_(&lock) {}

  void lock() const { lock_ != nullptr ? lock_->lock() : void(); }
  void unlock() const { lock_ != nullptr ? lock_->unlock() : void(); }

 private:
  os::Lock<os::Rank::kHeap>* lock_ = nullptr;
};

// All zero bytes are an empty shared heap.
class Heap {
 public:
  // Most classes of most heaps hold a few blocks, so their first slabs are small. More of those would cost a busy class
  // trips to the spans; fewer would leave more of a modest one's last slab unused.
  static constexpr size_t kStarterSlabs = 4;

  // ---- Allocating (heap.cpp) ----

  Bin& bin(SizeClass size_class) { return bins_[index_of(size_class)]; }
  Bin& bin_at(size_t offset) { return *pointer_to<Bin>(address_of(bins_.data()) + offset); }

  // Up to `most` blocks from a slab that the heap has. None means that it needs add_slab().
  Supply take(SizeClass size_class, size_t most = kWordBits);

  // Puts the blocks into the empty bin. Its list gets room for `room` blocks, or for as many as it has shown to need.
  void refill(SizeClass size_class, const Supply& supply, size_t room = 0);

  // No slab if memory ran out.
  Slab::Made add_slab(SizeClass size_class, HeldLock held = {});

  // ---- Freeing. Each is for a slab of this heap; if it is true, the caller goes on to on_alarm(). ----

  [[nodiscard]] bool owns(const Slab& slab) const { return slab.owner.load(kRelaxed) == this; }

  // Into the bin's list if that has room, else into the slab.
  [[nodiscard]] bool free(Slab& slab, uintptr_t block) { return free(slab, block, bin(slab.size_class)); }
  [[nodiscard]] bool free(Slab& slab, uintptr_t block, Bin& into);

  // Into the slab.
  [[nodiscard, gnu::always_inline]] bool put(Slab& slab, uintptr_t block) {
    const size_t index = slab.block_index(block);
    link::mark(block);
    live_ -= slab.shape().block_bytes;
    return slab.put(index / kWordBits, bit(index % kWordBits), 1);
  }

  // Unlike the others here, for an unmarked block of another heap. True if the bin took it.
  bool try_keep_foreign(const Slab& slab, uintptr_t block);

  // Before free(), for a block that may be on its way here already: it is marked, or its route is careful.
  void look_for_parcels(Slab& slab, uintptr_t block);

  // Moves the slab to the list where it now belongs. True if that changed the account.
  bool on_alarm(Slab& slab);

  // A program that frees more than its bins hold is tearing a structure down, often in the order of its addresses but
  // in several size classes at once, which the processor's prefetcher cannot follow. So we fetch the block that it is
  // about to read, a few strides on.
  void look_ahead(const Slab& slab, uintptr_t block) {
    constexpr size_t kStrides = 4;
    const uintptr_t stride = block - std::exchange(classes_[index_of(slab.size_class)].last_freed, block);
    if (stride + kPageUnit > 2 * kPageUnit) return;  // in either direction
    __builtin_prefetch(pointer_to(block + kStrides * stride));
    __builtin_prefetch(pointer_to(block + kStrides * stride + slab.shape().block_bytes - kBlockAlignment));
  }

  // ---- Slabs that change hands; the caller holds both heaps ----

  // A slab with room, or null.
  [[nodiscard]] Slab* slab_with_room(SizeClass size_class) const;

  // The same for a thread that does not hold this shared heap, as a hint.
  [[nodiscard]] bool seems_to_have_slab(SizeClass size_class) const { return has_slab_[index_of(size_class)]; }

  void hand_over(Slab& slab, Heap& to);

  // ---- What a heap offers to returning/ (heap_release.cpp). Each is false if the budget ran out first. ----

  // Takes in the parcels that wait in the inbox. A visitor may have the slabs while the owner is in the bins.
  enum class Bins : uint8_t { kHeld, kInUse };
  bool collect(Budget& budget, Bins bins = Bins::kHeld);

  // Empties the bins.
  bool flush(Budget& budget);

  // Gives the shards the empty slabs that have not been needed for a tick, or all.
  bool release_empties(Age age, Budget& budget);

  // Gives the kernel the free pages inside slabs that have not served for that long.
  bool sweep(Age age, Budget& budget, HeldLock held = {});

  // Whether it holds nothing that the four above could ever release, once they have run.
  [[nodiscard]] bool is_bare() const;

  // Brings the account up to date, if it is off by `step` bytes or more. True if it did.
  bool report(size_t step);

  // A heap that works in large cycles reports in larger steps.
  bool report() { return report(std::clamp(empties_.room() / 8, kReportStep, 8 * kReportStep)); }

  // Starts anew, without a look at its lists, which a fork has torn.
  void forget_everything();

  // ---- Looking inside ----

  [[nodiscard]] size_t loose_bytes() const { return loose_; }
  [[nodiscard]] size_t borrowed_bytes() const { return empties_.room() + borrowed_for_bins_; }
  [[nodiscard]] size_t binned_blocks(SizeClass size_class) const;

  // The bytes that left this heap's slabs less those that came back; and the part of them that the account lacks.
  [[nodiscard]] size_t live_bytes() const { return live_; }
  [[nodiscard]] size_t unreported_bytes() const { return live_ - reported_live_; }

  // `visit` may take its slab out of the heap.
  template <typename Visit>
  void for_each_slab(Visit visit) const {
    const auto on_span = [&](Span& span) { visit(Slab::of(span)); };
    full_.for_each(on_span);
    for (const OfClass& of_class : classes_) {
      of_class.recent.for_each(on_span);
      of_class.swept.for_each(on_span);
    }
    empties_.for_each(on_span);
  }

  [[nodiscard]] bool is_consistent() const;

  // Constant while the heap is in use.
  HeapKind kind = HeapKind::kShared;
  uint8_t shard = 0;  // for new slabs
  Route tag = 0;

  Relaxed<uint64_t> remote_frees;  // only the holder counts
  Relaxed<uint8_t> aged_at;        // the tick of the last release_empties()
  Relaxed<bool> was_examined;      // by the census, which writes it under the visits' lock

  // See active.hpp.
  Atomic<bool> is_active{false};
  Heap* next_active = nullptr;

  Inbox inbox;

 protected:
  // Smaller steps make the account's figures finer, and cost more atomic operations on a line that all threads share.
  static constexpr size_t kReportStep = 64 * kKiB;

  [[nodiscard]] Slab* any_full_slab() const { return full_.empty() ? nullptr : &Slab::of(*full_.front()); }

  bool release_empties_down_to(size_t bytes, Budget& budget) { return empties_.release(bytes, budget, give_to_shard); }

  // Undoes take().
  void give_back(SizeClass size_class, Run run);

  // Gives every slab back to the spans, with whatever is in it.
  void drop_everything();

  SpanCache<kMostSlabGranules> empties_;
  Relaxed<size_t> live_;  // wraps below zero where other heaps' blocks come back here

 private:
  struct OfClass {
    List<Span> recent;  // taken from at the front and joined at the back, so a slab gathers frees while it waits
    List<Span> swept;
    uintptr_t last_freed = 0;
    uint32_t slabs = 0;     // that are not empty
    uint16_t capacity = 0;  // of the bin's list; 0 while the bin is closed
  };

  Slab* choose_slab(SizeClass size_class);
  Slab* reuse_empty(SizeClass size_class);
  [[nodiscard]] size_t granules_for(SizeClass size_class) const;
  bool may_double_bin(SizeClass size_class);
  size_t room_for(SizeClass size_class);
  void receive(Slab& slab, Parcel parcel);
  void receive_or_forward(Slab& slab, Parcel parcel);
  void close_bin(SizeClass size_class);
  void sweep(Slab& slab, Budget& budget, HeldLock held);

  void enlist(Slab& slab, SlabState state);
  void delist(Slab& slab);
  void recount(Slab& slab);
  bool discard_empty(Slab& slab);
  static void give_to_shard(Span& span);
  void route(const Slab& slab) const;
  void make_careful(Slab& slab) const;
  void update_hint(SizeClass size_class);

  Relaxed<size_t> reported_live_;
  size_t loose_ = 0;
  size_t reported_loose_ = 0;
  size_t borrowed_for_bins_ = 0;
  uint16_t foreign_frees_ = 0;  // into open bins, since the last flush
  List<Span> full_;
  alignas(kCacheLine) std::array<Relaxed<bool>, kClasses> has_slab_{};  // kept for shared heaps only
  alignas(kCacheLine) std::array<Bin, kClasses> bins_{};
  std::array<OfClass, kClasses> classes_{};
};

// Puts the chain into the heap's inbox. It takes no lock.
void send(Heap& owner, const Chain& chain);

// The same for one freed block, to whichever heap owns its slab. If that changes meanwhile, the parcel is sent on.
void send_block(Slab& slab, uintptr_t block);

}  // namespace arena

// A heap is a set of slabs, listed by state so that one with room is found at once. It has no lock: each design has its
// own rule for who may hold a heap, and only `inbox`, a hint and the constants are for other threads.
#pragma once

#include "base/list.hpp"
#include "slabs/bin.hpp"
#include "slabs/inbox.hpp"
#include "spans/reserve.hpp"
#include "spans/spans.hpp"

namespace arena {

// A coarse clock, and the number of forks that led to this process. Both wrap. Relaxed: they steer policy only.
inline constinit Atomic<uint8_t> current_tick{0};
inline constinit Atomic<uint8_t> current_generation{0};

// Set by every refill. After one, a look at the clock costs the thread little more.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool has_refilled = false;

// How another thread gets a block back to the heap.
enum class HeapKind : uint8_t {
  kLocked,   // it takes the heap's lock
  kThread,   // through its outbox and the heap's inbox
  kPrivate,  // through the inbox, at once: the heap may be destroyed at any later time
};

enum class Tidiness : uint8_t {
  kRoutine,     // let go of what has been unused for a while
  kAsleep,      // and of all empty slabs, since the owner makes no calls
  kEverything,  // and of all free pages
};

class Heap {
 public:
  // Most classes of most heaps hold a few blocks, so their first slabs are small. More of those would cost a busy class
  // trips to the spans; fewer would leave more of a modest one's last slab unused.
  static constexpr size_t kStarterSlabs = 4;

  constexpr Heap() = default;
  constexpr Heap(HeapKind heap_kind, page_map::Route heap_tag) : kind(heap_kind), tag(heap_tag) {}

  // ---- Blocks ----

  // Whether a refill can do without a new span.
  [[nodiscard]] bool has_room(SizeClass size_class) const {
    return slab_with_room(size_class) != nullptr || empty_slab_for(size_class) != nullptr;
  }

  // Moves up to `most` blocks into the empty bin, which will accept `room` freed ones. None if memory ran out.
  void refill(Bin& bin, SizeClass size_class, size_t room, size_t most = kWordBits);

  void put(Slab& slab, uintptr_t block) {
    const size_t index = slab.block_index(block);
    put(slab, index / kWordBits, bit(index % kWordBits), 1);
  }

  void put(Slab& slab, Run run) {
    put(slab, slab.block_index(run.base) / kWordBits, run.blocks, count_bits(run.blocks));
  }

  // Puts back all that the bins hold, which is this heap's.
  void flush(Bins& bins) {
    for (Bin& bin : bins) bin.flush([this](Slab& slab, Run run) { put(slab, run); });
  }

  // ---- Slabs that change hands ----

  // A slab with room, or null.
  [[nodiscard]] Slab* slab_with_room(SizeClass size_class) const;

  // The same for a thread that does not hold the heap. A hint, and so relaxed.
  [[nodiscard]] bool seems_to_have_slab(SizeClass size_class) const {
    return has_slab_[index_of(size_class)].load(kRelaxed);
  }

  // The caller holds both heaps.
  void hand_over(Slab& slab, Heap& to);
  void hand_over_all(Heap& to);

  // Gives every slab back to the spans, with whatever is in it.
  void release_all();

  // A span of this size is about to be taken. A heap that hoards empty slabs gives some up for it.
  void make_way_for(size_t bytes);

  // ---- Returning memory ----

  // Whether so much was freed that the holder should flush its bins and call sweep(). Ask after putting blocks.
  bool wants_sweep() { return unswept_bytes_ > sweep_at_ && confirm_sweep(); }
  void sweep();

  // True if something is left that a later call may let go of.
  bool tidy(Tidiness tidiness);

  // ---- Looking inside ----

  [[nodiscard]] size_t used_bytes() const { return used_bytes_; }

  // Only the holder counts, and any thread reads. Relaxed: the count orders nothing.
  void note_remote_frees(size_t blocks) { remote_frees_.store(remote_frees() + blocks, kRelaxed); }
  [[nodiscard]] uint64_t remote_frees() const { return remote_frees_.load(kRelaxed); }

  // `visit` may take its slab out of the heap.
  template <typename Visit>
  void for_each_slab(Visit visit) const {
    const auto on_span = [&](Span& span) { visit(Slab::of(span)); };
    full_.for_each(on_span);
    for (const ClassLists& lists : classes_) {
      lists.recent.for_each(on_span);
      lists.swept.for_each(on_span);
    }
    for (const List<Span>& list : empty_) list.for_each(on_span);
  }

  [[nodiscard]] bool is_consistent() const;

  HeapKind kind = HeapKind::kLocked;
  bool hoards = false;  // keeps every empty slab for itself, until time has it returned
  page_map::Route tag = 0;
  Inbox inbox;

 private:
  struct ClassLists {
    List<Span> recent;  // taken from at the front and joined at the back, so a slab gathers frees while it waits
    List<Span> swept;
  };

  void put(Slab& slab, size_t word, uint64_t blocks, size_t count) {
    slab.put(word, blocks, count);
    used_bytes_ -= count * slab.shape().block_bytes;
    unswept_bytes_ += count * slab.shape().block_bytes;
    if (slab.used <= slab.alarm) [[unlikely]] {
      on_alarm(slab);
    }
  }

  List<Span>& list_of(const Slab& slab);
  void enlist(Slab& slab, SlabState state);
  void delist(Slab& slab);
  void move(Slab& slab, SlabState state);
  void update_hint(SizeClass size_class);
  void on_alarm(Slab& slab);
  void route(const Slab& slab) const;

  Slab* choose_slab(SizeClass size_class);
  [[nodiscard]] bool is_starting(SizeClass size_class) const;
  [[nodiscard]] Span* empty_slab_for(SizeClass size_class) const;
  Slab* reuse_empty(SizeClass size_class);
  Slab* take_new(SizeClass size_class);
  void release(Slab& slab);
  void shed_empties();

  bool confirm_sweep();
  [[nodiscard]] size_t sweep_threshold() const;
  size_t return_pages(Slab& slab, size_t frees_to_ignore);

  size_t used_bytes_ = 0;
  size_t unswept_bytes_ = 0;  // freed into slabs that are still in use, and not taken again
  size_t sweep_at_ = 0;
  size_t empty_bytes_ = 0;
  Atomic<uint64_t> remote_frees_{0};
  size_t shed_bytes_ = 0;  // since the heap last grew or was swept

  // Empty slabs spare the heap trips to the spans' lock. More of them would be lost to other threads.
  Reserve<256 * kKiB, 4 * kMiB> empty_reserve_;
  Reserve<256 * kKiB> page_reserve_;

  List<Span> full_;
  std::array<List<Span>, kMostSlabGranules + 1> empty_{};  // by size, the newest in front
  std::array<ClassLists, kClasses> classes_{};
  std::array<uint32_t, kClasses> slabs_in_use_{};
  std::array<Atomic<bool>, kClasses> has_slab_{};  // kept for locked heaps only
};

}  // namespace arena

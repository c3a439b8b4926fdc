// A heap is a set of slabs under one lock, listed so that one with free blocks is found at once. Bins take their
// current slabs from it, and it files the others by counting their flags. It also keeps a few empty slabs and large
// blocks, to spare the spans' locks.
#pragma once

#include "heaps/active.hpp"
#include "large/large_cache.hpp"
#include "os/lock.hpp"
#include "slabs/bin.hpp"

namespace arena {

enum class HeapKind : uint8_t {
  kGlobal,   // a shard of the global heap, whose slabs other shards may take
  kOwn,      // one thread's, which shares nothing
  kLocked,   // every free takes its lock: an arena, or the heap of `one-lock`
  kPrivate,  // the program's own
};

// All zero bytes are an empty heap. A function needs the lock unless it says otherwise. Those that take memory from the
// kernel, or return it, let go of the lock meanwhile.
class Heap {
 public:
  // Most classes of most heaps hold a few blocks, so their first slabs are small. More of those would cost a busy class
  // trips to the spans; fewer would leave more of a modest one's last slab unused.
  static constexpr size_t kStarterSlabs = 4;

  // A bin whose runs are very short gets so many times as many starter slabs. It would keep a large slab from serving
  // other classes.
  static constexpr size_t kNarrowStep = 8;

  // A slab is counted anew after at most this share of a usual slab was freed, which is how far the counters may lag. A
  // smaller share would cost free more trips to the lock. One slab of each class may be draining, and lag by all.
  static constexpr size_t kCountsPerSlab = 8;

  // ---- Serving bins (heap_serve.cpp) ----

  // Gives a bin that cannot refill a new current slab, and a run. False if memory ran out. `taker` is the thread's
  // cache or the private heap that the bin belongs to, or null for the heap's own bins.
  bool serve(Bin& bin, SizeClass size_class, const void* taker);

  // Takes the bin's current slab back, if it has one.
  void close(Bin& bin);

  // Through the heap's own bin, whose runs cover up to `run_bytes`. No block if memory ran out.
  Allocation allocate(SizeClass size_class, size_t run_bytes);

  // ---- Filing slabs (heap.cpp) ----

  // Counts the slab's flags, moves it to the list where it belongs, and sets its countdown anew.
  void file(Slab& slab);

  // Files a slab whose countdown has ended: Slab::set_free() was true.
  void end_countdown(Slab& slab);

  // Without the lock: calls end_countdown() if the lock is free. True if returning/ may have something new to do.
  static bool hear_of_frees(Slab& slab);

  // Without the lock: frees a block, and hears of it if that ends the countdown.
  static void set_free(Slab& slab, Flag& flag) {
    if (slab.set_free(flag)) hear_of_frees(slab);
  }

  // Without the lock: calls `visit(heap)` with the lock of the slab's heap, if it is in one. It may be any span's
  // record.
  template <typename Visit>
  static void with_heap_of(Slab& slab, Visit visit) {
    Heap* heap = slab.heap.load(kAcquire);
    if (heap == nullptr) return;
    const os::Guard guard(heap->lock);
    if (heap->has(slab)) visit(*heap);
  }

  // As with_heap_of(), but without waiting, since the lock's holder may be preempted, or interrupted by a handler that
  // calls exit. If the heap is busy, it gets a note to count its slabs later.
  template <typename Visit>
  static void try_with_heap_of(Slab& slab, Visit visit) {
    Heap* heap = slab.heap.load(kAcquire);
    if (heap == nullptr) return;
    if (!heap->lock.try_lock()) return heap->note_missed_frees(slab);
    if (heap->has(slab)) visit(*heap);
    heap->lock.unlock();
  }

  // ---- Large blocks (heap_release.cpp) ----

  // From the cache; null if none fits, and the block has to come from the spans. `size` is under kHugeBlock.
  Span* reuse_large(size_t size, size_t alignment);

  [[nodiscard]] size_t cached_large_bytes() const { return large_.bytes(); }

  // False if the block has to go to its shard.
  bool keep_large(Span& span);

  // When the process has taken new pages. What the heap keeps in the wrong sizes serves the next time, once merged.
  void empty_caches();

  // ---- What a heap offers to returning/ (heap_release.cpp). Each is false if the budget ran out first. ----

  // Closes its own bins, but those of a private heap, which are its user's.
  bool close_own_bins(Budget& budget);

  // Gives the kernel the free pages inside slabs that have not served for that long.
  bool sweep(Age age, Budget& budget);

  // Keeps only the room for empty slabs and large blocks that was needed since the last call, or none.
  void shrink_caches(Age age);

  // Gives the shards what has no room.
  bool release_caches(Budget& budget);

  // Whether it has served a bin or a large block since the last call.
  bool take_was_used() { return std::exchange(was_used_, false); }

  // Whether it holds nothing that those could ever release.
  [[nodiscard]] bool is_bare() const;

  [[nodiscard]] size_t loose_bytes() const { return loose_; }
  [[nodiscard]] size_t borrowed_bytes() const { return empties_.room() + large_.room(); }

  // In the child of a fork that has torn its lists: forgets them. relist() then gets each of its slabs.
  void forget_lists();
  void relist(Slab& slab);

  // ---- Counters ----

  // Counts the current slabs, which no countdown does.
  void count_current_slabs();

  // Brings the account up to date, if it is off by `step` bytes or more. So 1 makes it exact.
  void report(size_t step);

  // These need no lock. Blocks are used unless they were free when their slab was last counted.
  [[nodiscard]] size_t current_slabs() const { return static_cast<size_t>(current_slabs_); }
  [[nodiscard]] size_t own_bins_bytes() const { return own_bins_bytes_; }
  [[nodiscard]] size_t unreported_bytes() const { return live_ - reported_live_; }
  [[nodiscard]] size_t used_blocks(SizeClass size_class) const { return classes_[index_of(size_class)].used_blocks; }
  [[nodiscard]] size_t slabs(SizeClass size_class) const { return classes_[index_of(size_class)].slabs; }

  // For statistics: whether its free memory is one thread's, or shared by all.
  [[nodiscard]] bool is_threads() const { return kind == HeapKind::kOwn || kind == HeapKind::kPrivate || taken_ != 0; }

  [[nodiscard]] bool has(const Slab& slab) const { return slab.heap.load(kRelaxed) == this; }

  // `visit` may take its slab out of the heap.
  template <typename Visit>
  void for_each_slab(Visit visit) const {
    const auto on_span = [&](Span& span) { visit(Slab::of(span)); };
    current_.for_each(on_span);
    for (const OfClass& of_class : classes_) {
      of_class.partial.for_each(on_span);
      of_class.swept.for_each(on_span);
      of_class.full.for_each(on_span);
    }
    empties_.for_each(on_span);
  }

  // Whether the counters agree with the lists.
  [[nodiscard]] bool is_consistent() const;

  // Constant once the heap is made, and so without the lock.
  HeapKind kind = HeapKind::kGlobal;
  uint8_t shard = 0;        // of the spans, for new slabs
  uint16_t number = 0;      // among the global heap's shards, or the arenas
  Heap* older = nullptr;    // in the list of all
  bool sees_frees = false;  // see Slab::heap_sees_frees; a private heap sets it while it has no slabs

  Sum remote_frees;  // by threads without a cache, and in `arenas`

  alignas(kCacheLine) os::Lock<os::Rank::kHeap> lock;
  bool is_active = false;  // see active.hpp
  Heap* next_active = nullptr;

 protected:
  // Gives every slab back to the spans, with whatever is in it. Only the heap's own bins have any.
  void drop_everything();

  [[nodiscard]] size_t live_bytes() const { return live_; }
  Bins& own_bins() { return bins_; }

 private:
  // Smaller steps make the account's figures finer, and cost more atomic operations on a line that all threads share.
  static constexpr size_t kReportStep = 64 * kKiB;

  struct OfClass {
    List<Span> partial;  // the newest first
    List<Span> swept;
    List<Span> full;
    Slab* filed_last = nullptr;  // after a countdown; it may have left the heap since
    Relaxed<size_t> used_blocks;
    Relaxed<uint32_t> slabs;  // that are not empty
    int16_t current_slabs = 0;
    uint8_t slack = 0;               // see slack_for(); 0 while no bin is open
    bool is_offered = false;         // to the other shards of the global heap
    Relaxed<bool> has_missed_frees;  // set without the lock, by a free that could not get it
  };

  OfClass& of_class(const Slab& slab) { return classes_[index_of(slab.size_class)]; }
  List<Span>& list_of(const Slab& slab);
  [[nodiscard]] Slab* slab_with_room(SizeClass size_class) const;

  void open(Bin& bin, Slab& slab, const void* taker);
  void retire(Bin& bin);
  void note_missed_frees(const Slab& slab);
  bool find_missed_frees(SizeClass size_class);
  void file_full_slabs(SizeClass size_class, size_t most);
  bool take_offered_slab(SizeClass size_class);
  bool add_slab(SizeClass size_class, const Bin& bin, const void* taker);
  Slab* reuse_empty(SizeClass size_class, size_t granules);

  [[nodiscard]] Detour usual_detour(SizeClass size_class) const;
  [[nodiscard]] uint8_t slack_for(const Bin& bin, SizeClass size_class, const void* taker) const;
  [[nodiscard]] size_t enough_free(const Slab& slab) const;
  [[nodiscard]] bool is_full(const Slab& slab) const { return slab.used + enough_free(slab) > slab.blocks; }
  [[nodiscard]] int32_t countdown_for(const Slab& slab) const;

  void join(Slab& slab);
  void leave(Slab& slab);
  void enlist(Slab& slab, Place place);
  void delist(Slab& slab);
  void count_current(const Slab& slab, int16_t change);
  void activate();
  void set_used(Slab& slab, size_t used);
  void set_loose_pages(Slab& slab, size_t pages);
  void move_to_its_list(Slab& slab, bool has_changed);
  void update_offer(SizeClass size_class);
  void sweep(Slab& slab, Budget& budget);
  void discard_empty(Slab& slab);
  static void dissolve(Span& span);

  void report_large();

  // A heap that works in large cycles reports in larger steps.
  void report() { report(std::clamp(borrowed_bytes() / 8, kReportStep, 8 * kReportStep)); }

  Relaxed<size_t> live_;  // the used blocks' bytes, less the large blocks that came to the cache; so it may wrap
  Relaxed<size_t> reported_live_;
  size_t loose_ = 0;
  size_t reported_loose_ = 0;
  Relaxed<int32_t> current_slabs_;
  Relaxed<size_t> own_bins_bytes_;  // their current slabs
  int32_t taken_ = 0;               // the current slabs that have a taker
  uint8_t account_changes_ = 0;     // it wraps
  bool was_used_ = false;
  Slab* swept_now_ = nullptr;  // one thread sweeps at a time
  List<Span> current_;
  SpanCache<kMostSlabGranules> empties_;
  LargeCache large_;
  std::array<OfClass, kClasses> classes_{};
  Bins bins_;

  friend class Heaps;
};

inline constinit ActiveStack<Heap> active_heaps;

}  // namespace arena

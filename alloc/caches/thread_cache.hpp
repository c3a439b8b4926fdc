// What one thread has to itself, behind its gate:
//
//   bins           for the size classes that it uses often, each with a current slab from the thread's home heap
//   stacks         of the last freed blocks over 1 KiB, which are reused while the processor still has them cached
//   delayed frees  of small blocks whose slab is current in another thread
//
// All of it is whole at every instruction, but for the one block or slab that is on its way. So a signal handler that
// calls exit can use it, and the child of a fork can empty it.
#pragma once

#include <span>

#include "caches/gate.hpp"
#include "heaps/heap.hpp"

namespace arena {

// Caches are reused and never unmapped.
class ThreadCache : public Gate {
 public:
  // The most blocks on a stack. More would catch longer swings of a class's live blocks.
  static constexpr size_t kMostStacked = 32;

  // A bin that has missed so often may widen. With fewer, threads would get bins that they hardly use.
  static constexpr uint8_t kMissesToWiden = 32;

  // So many frees in each tick are not delayed, so that a plain double free is caught at its call.
  static constexpr size_t kFreesBeforeDelaying = 256;

  // Delayed frees are set free when they are so many, or so large. Fewer would fight more often for the flags' lines.
  static constexpr size_t kMostDelayed = 256;
  static constexpr size_t kMostDelayedBytes = 64 * kKiB;

  // The owner's stay in the cache, on a slow path.
  class [[nodiscard]] Stay {
   public:
    explicit Stay(ThreadCache& cache) : cache_(cache) {
      cache.enter();
      if (!cache.is_open()) [[unlikely]] {
        cache.wake();
      }
    }
    Stay(const Stay&) = delete;
    Stay& operator=(const Stay&) = delete;
    ~Stay() { cache_.leave(); }

   private:
    ThreadCache& cache_;
  };

  // ---- For the owner, inside: allocating ----

  // From a stack that is not empty.
  [[gnu::always_inline]] uintptr_t take_stacked(SizeClass size_class) {
    const Stacked top = pop(size_class);
    top.flag->store(State::kLive, kRelaxed);
    if (top.block == 0) __builtin_unreachable();
    return top.block;
  }

  // Counts a miss of the class, and widens its bin if that was one too many and the account lends the room. A bin of
  // no width may get its first at once. False if it still has none.
  enum class Start : uint8_t { kWhenUsedOften, kAtOnce };
  bool earn(SizeClass size_class, Start start);

  // It borrows nothing, and is false if memory ran out.
  bool give_stack(SizeClass size_class, uint8_t width);

  // The bin has a width. No block if memory ran out.
  Allocation allocate(SizeClass size_class);

  // ---- For the owner, inside: freeing ----

  // Whether another thread took the blocks of this slab.
  [[nodiscard]] bool is_remote(const Slab& slab) const {
    const void* taker = slab.taker;
    return taker != this && taker != nullptr;
  }

  // For a live block whose slab's detour is kStack. False if there is no room.
  [[gnu::always_inline]] bool try_stack(const Slab& slab, Flag& flag, uintptr_t block) {
    const SizeClass size_class = slab.size_class;
    Bin& bin = bins[size_class];
    const uint8_t stacked = bin.stacked;
    if (stacked >= bin.width || (stacks_only_own && slab.taker != this)) return false;
    stacks_[index_of(size_class)][stacked] = {block, &flag};
    flag.store(State::kCached, kRelaxed);
    light_fence();
    bin.stacked = stacked + 1;
    return true;
  }

  // Takes the top of a stack that is not empty. Its flag still says kCached.
  struct Stacked {
    uintptr_t block;
    Flag* flag;
  };
  Stacked pop(SizeClass size_class) {
    const size_t top = --bins[size_class].stacked;
    light_fence();
    return stacks_[index_of(size_class)][top];
  }

  // For a block whose slab's detour is kDelay. It does not read the flag. False if there is no room.
  [[gnu::always_inline]] bool try_delay(Slab& slab, Flag& flag) {
    if (delay_room_ <= 0) return false;
    const size_t count = delayed_count_;
    delay_room_ -= static_cast<int32_t>(slab.shape().block_bytes + kMostDelayedBytes / kMostDelayed);
    Delayed& entry = delayed_.load(kRelaxed)[count];
    entry.slab = &slab;
    entry.flag = &flag;
    light_fence();
    delayed_count_ = count + 1;
    return true;
  }

  // After try_delay() has failed: whether to call make_room_to_delay().
  bool should_delay() { return delays_ || ++undelayed_ > kFreesBeforeDelaying; }
  void make_room_to_delay();

  // ---- For whoever is inside ----

  // Sets its delayed frees free, and gives up the bins that it has not used often since the last call, or all. False if
  // the budget ran out first.
  bool flush(Age age, Budget& budget);

  // ---- For any thread ----

  // For statistics. One that is being set free meanwhile may be among them, and a new one may still be null.
  struct Delayed {
    Relaxed<Slab*> slab;
    Relaxed<Flag*> flag;
  };
  [[nodiscard]] std::span<const Delayed> delayed() const {
    const Delayed* first = delayed_.load(kAcquire);
    return {first, first == nullptr ? 0 : delayed_count_ + 0};
  }

  // Whether a living thread has it. Another may take it at any moment, but finds the gate closed.
  [[nodiscard]] bool has_owner() const { return owned_in_.load(kAcquire) == current_generation + 1U; }

  // Whether its thread was left behind by a fork.
  [[nodiscard]] bool is_inherited() const {
    const uint32_t owned_in = owned_in_.load(kRelaxed);
    return owned_in != 0 && owned_in != current_generation + 1U;
  }

  // Constant once it has an owner. There is no home in `arenas`.
  Heap* home = nullptr;
  ThreadCache* older = nullptr;  // in the list of all
  bool stacks_only_own = false;

  Relaxed<uint64_t> remote_frees;  // only the owner counts

  // Notes between the owner and returning/.
  Relaxed<bool> has_woken;        // the owner has come to a closed gate
  Relaxed<bool> must_flush;       // nobody else could do it
  Relaxed<bool> has_later_slabs;  // than its bins' first ones, and so may keep more than it is charged for
  Relaxed<uint8_t> flushed_at;    // the tick

  bool is_active = false;  // see heaps/active.hpp; under the gate's lock
  ThreadCache* next_active = nullptr;

 private:
  friend class ThreadCaches;

  static uint8_t widest(SizeClass size_class);
  bool set_width(SizeClass size_class, uint8_t width);
  void wake();
  void charge(SizeClass size_class, size_t bytes);
  void give_up(SizeClass size_class);
  void set_delayed_free();

  Atomic<Delayed*> delayed_{nullptr};  // made when it is first needed; release pairs with the acquire in delayed()
  Relaxed<size_t> delayed_count_;
  int32_t delay_room_ = 0;
  uint16_t undelayed_ = 0;
  bool delays_ = false;  // it has borrowed the room

  // One more than the generation of its thread, or 0. Release pairs with the acquire in has_owner().
  Atomic<uint32_t> owned_in_{0};
  ThreadCache* next_spare_ = nullptr;  // under the registry's lock

  struct OfClass {
    uint16_t charged_pages : 15;  // its part of `account.in_caches`
    bool is_used_often : 1;       // since the last flush
  };
  std::array<OfClass, kClasses> classes_{};
  std::array<Stacked*, kClasses> stacks_{};  // each is made when it is first needed

 public:
  Bins bins;
};

inline constinit ActiveStack<ThreadCache> active_caches;

}  // namespace arena

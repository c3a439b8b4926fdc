// How much free memory a program has shown that it will need again: rent or buy.
//
// When pages are fetched soon after others were returned, those faults were wasted, and the program wants a reserve of
// that size. A small one it gets at once, and a larger one while a helper thread can take it back. For more, the
// program first pays rent: it goes on faulting until that has cost about half a second.
// A worker that does a few large jobs never gets there, and a loop that runs for seconds soon does.
#pragma once

#include <algorithm>

#include "base/bits.hpp"
#include "os/atomic.hpp"

namespace arena::returning {

// Threads update it without a lock. One that loses a race loses a little of what was learnt.
class Reserve {
 public:
  // What every program may keep, and what is left of that after a large job. More than a chunk lets a heap grow and
  // shrink by whole huge pages.
  static constexpr size_t kFloor = 2560 * kKiB;
  static constexpr size_t kFloorAfterJob = 512 * kKiB;

  // Granted without rent. With the floor, it has to fit into the 16 MiB by which we may pass glibc.
  static constexpr size_t kRentFree = 8 * kMiB;

  // Faulting in so much takes about half a second on base pages. One cycle counts for no more than its share.
  static constexpr size_t kRent = 768 * kMiB;
  static constexpr size_t kLeastCycles = 6;

  // Granted without rent under a helper. With more, a program that turns to other memory would peak higher.
  static constexpr size_t kRentFreeWithHelper = 128 * kMiB;

  [[nodiscard]] bool is_bought() const { return bought_ != 0; }

  [[nodiscard]] size_t rent_free() const { return std::min<size_t>(wanted_, kRentFree); }

  [[nodiscard]] size_t size() const {
    if (is_bought()) return kFloor + std::min<size_t>(wanted_, bought_);
    return streak_ > kFloor + kRentFree ? kFloorAfterJob : kFloor + rent_free();
  }

  // A program that wants more than is rent-free still gets as much as it has in use.
  [[nodiscard]] size_t size_with_helper(size_t used) const {
    const size_t wanted = wanted_;
    const size_t granted = wanted <= kRentFreeWithHelper ? wanted : std::min(wanted, std::max<size_t>(used, bought_));
    return kFloor + std::max(granted, kRentFree);
  }

  // `bytes` were given up, because the reserve was no larger than `size`.
  void note_returned(size_t bytes, size_t size) {
    returned_ += bytes;
    streak_ += bytes;
    chargeable_ = std::min(chargeable_ + bytes, kRent / kLeastCycles);
    cycle_ = subtract_or_zero(size, kFloor);
  }

  // `bytes` had to be fetched, by a heap that never held more than `peak`.
  void note_needed(size_t bytes, size_t peak) {
    const size_t again = std::min<size_t>(bytes, returned_);
    if (again == 0) return;
    const size_t charged = std::min<size_t>(again, chargeable_);
    returned_ = subtract_or_zero(returned_, again);
    streak_ = subtract_or_zero(streak_, 4 * again);  // so that small cycles after a large job soon get their floor back
    chargeable_ = subtract_or_zero(chargeable_, charged);
    paid_ += charged;
    cycle_ += again + again / 4;
    wanted_ = std::min(std::max<size_t>(wanted_, cycle_), peak + peak / 4);
    has_refaulted_ = true;
    if (paid_ >= kRent) paid_ = 0, bought_ = wanted_ + wanted_ / 2;
  }

  // So many bytes were counted as fetched, and cost no faults.
  void note_untouched(size_t bytes) { paid_ = subtract_or_zero(paid_, bytes); }

  // The caches of a program that works in cycles would have held `bytes`. Only what is rent-free is granted for that.
  void note_refused(size_t bytes) { wanted_ = std::max<size_t>(wanted_, std::min(2 * bytes, kRentFree)); }

  // A whole delay has passed, in which at most `most_kept` bytes were kept. True if nothing was needed again in it.
  bool age(size_t most_kept) {
    if (has_refaulted_) return has_refaulted_ = false, false;
    returned_ = 0;
    chargeable_ = 0;
    wanted_ = std::min<size_t>(wanted_, most_kept + most_kept / 4);
    paid_ = 0;
    if (wanted_ <= kRentFree) bought_ = 0;
    return true;
  }

  void forget() {
    has_refaulted_ = false;
    age(0);
    streak_ = 0;
  }

 private:
  Relaxed<size_t> wanted_;
  Relaxed<size_t> paid_;
  Relaxed<size_t> bought_;      // the most that the rent has paid for; a much larger cycle pays anew
  Relaxed<size_t> returned_;    // returned lately, and not needed again so far
  Relaxed<size_t> chargeable_;  // the part of that which counts as rent
  Relaxed<size_t> streak_;      // returned since the heap last grew
  Relaxed<size_t> cycle_;       // the reserve that would have carried the present cycle
  Relaxed<bool> has_refaulted_;
};

}  // namespace arena::returning

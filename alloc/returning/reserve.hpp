// How much free memory a program has earned. It keeps pages only while faulting them in again would cost a real share
// of its time.
//
// A refault is a page that is fetched after one was returned. Refaults raise the reserve at once, up to `small` bytes.
// More takes a streak: several cycles in a row, whose refaults cost over a twentieth of the time. That lasts while the
// heap goes on rising so fast.
#pragma once

#include <algorithm>

#include "base/bits.hpp"
#include "os/atomic.hpp"
#include "os/sync.hpp"

namespace arena::returning {

// Threads update it without a lock. One that loses a race loses a little of what was learnt.
class Reserve {
 public:
  // What every program may keep, and what is left of that after a large job. More than a chunk lets a heap grow and
  // shrink by whole huge pages.
  static constexpr size_t kFloor = 2560 * kKiB;
  static constexpr size_t kFloorAfterJob = 512 * kKiB;

  // It has to fit into the 16 MiB by which we may pass glibc.
  static constexpr size_t kSmall = kFloor + 8 * kMiB;

  // In bytes a microsecond: the refaults that take a twentieth of the time, at 0.6 us for a base page and 50 for a
  // huge.
  static constexpr size_t kCostlyRate = 4 * kKiB / 12;
  static constexpr size_t kCostlyHugeRate = 2 * kMiB / 1000;

  // A streak has so many cycles, of which the last may be half done.
  explicit constexpr Reserve(size_t cycles) : cycles_(cycles) {}

  [[nodiscard]] size_t size() const { return size_; }

  // A fall that no small reserve could have caught is the end of a job, and only a heap that stays large keeps some.
  void note_returned(size_t bytes, size_t small, size_t used) {
    returned_ += bytes;
    rise_ = subtract_or_zero(rise_, bytes);
    if (size_ > small || size_ + returned_ <= small + kFloor) return;
    size_ = std::min<size_t>(size_, std::max(kFloorAfterJob, used / 6));
  }

  void note_fetched(size_t bytes, size_t small, bool are_huge) {
    const size_t again = std::min<size_t>(bytes, returned_);
    if (again == 0) return;
    returned_ = subtract_or_zero(returned_, again);
    raise_to(std::min(size_ + 2 * again, small));

    if (now() > streak_end_) streak_end_ = now(), refaulted_ = 0, rise_ = 0, cycle_ = 0;
    streak_end_ += again / (are_huge ? kCostlyHugeRate : kCostlyRate);
    refaulted_ += again;
    rise_ += again;
    cycle_ = std::max<size_t>(cycle_, rise_);
    if (refaulted_ + cycle_ / 2 < cycles_ * cycle_) return;
    size_ += cycle_ + cycle_ / 4;
    returned_ = 0;
    streak_end_ = 0;
  }

  void raise_to(size_t size) { size_ = std::max<size_t>(size_, size); }

  // So many bytes of it served nobody.
  void note_stale(size_t bytes) { size_ = std::max(subtract_or_zero(size_, bytes), std::min<size_t>(size_, kFloor)); }

  // In the last `time`, the live bytes rose by `rises` in all.
  void age(size_t rises, os::Milliseconds time) {
    if (rises < time * 1000 * kCostlyRate) size_ = std::min<size_t>(size_, kSmall);
    if (now() > streak_end_) returned_ = returned_ / 2;
  }

  void forget() { size_ = kFloor, returned_ = 0, streak_end_ = 0; }

 private:
  static uint64_t now() { return os::now() * 1000; }

  size_t cycles_;
  Relaxed<size_t> size_{kFloor};
  Relaxed<size_t> returned_;  // lately, and not fetched again so far

  // The streak: its end in microseconds, its refaults, those less what was returned since, and the most of that.
  Relaxed<uint64_t> streak_end_;  // each refault puts it off by twenty times its cost
  Relaxed<size_t> refaulted_;
  Relaxed<size_t> rise_;
  Relaxed<size_t> cycle_;
};

}  // namespace arena::returning

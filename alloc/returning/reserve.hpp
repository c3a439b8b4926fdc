// How much free memory a program has earned. It keeps pages only while faulting them in again would cost a real share
// of its time.
//
// A refault is a page that is fetched after one was returned. Refaults raise the reserve at once, up to the caller's
// `free_limit`. More takes a streak: several cycles in a row, whose refaults cost over a twentieth of the time. Such a
// reserve lasts while the heap goes on rising that fast.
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

  // A reserve that needs no reason, since it fits into the 16 MiB by which we may pass glibc.
  static constexpr size_t kSmall = kFloor + 8 * kMiB;

  // The bytes a microsecond whose faults take a twentieth of the time, at 0.6 us for a base page and 50 for a huge one.
  static constexpr size_t kCostlyRate = 4 * kKiB / 12;
  static constexpr size_t kCostlyHugeRate = 2 * kMiB / 1000;

  explicit constexpr Reserve(size_t cycles_in_a_streak) : cycles_(cycles_in_a_streak) {}

  [[nodiscard]] size_t size() const { return size_; }

  // If more has gone back than `free_limit` could have held, a large job has ended, and a reserve that no streak has
  // earned is dropped. A heap that still uses much keeps a share that is well within the memory rule.
  void note_returned(size_t bytes, size_t free_limit, size_t used) {
    returned_ += bytes;
    rise_ = subtract_or_zero(rise_, bytes);
    const bool has_job_ended = size_ <= free_limit && size_ + returned_ > free_limit + kFloor;
    if (has_job_ended) size_ = std::min<size_t>(size_, std::max(kFloorAfterJob, used / 6));
  }

  // The reserve gets more than the last cycle needed, so that the next may be a little larger.
  void note_fetched(size_t bytes, size_t free_limit, bool are_huge) {
    const size_t again = std::min<size_t>(bytes, returned_);
    if (again == 0) return;
    returned_ = subtract_or_zero(returned_, again);
    raise_to(std::min(size_ + 2 * again, free_limit));

    if (now() > streak_end_) begin_streak();
    streak_end_ += again / (are_huge ? kCostlyHugeRate : kCostlyRate);
    refaulted_ += again;
    rise_ += again;
    cycle_ = std::max<size_t>(cycle_, rise_);
    const bool is_in_last_cycle = refaulted_ + cycle_ / 2 >= cycles_ * cycle_;
    if (!is_in_last_cycle) return;
    size_ += cycle_ + cycle_ / 4;
    returned_ = 0;
    streak_end_ = 0;
  }

  void raise_to(size_t size) { size_ = std::max<size_t>(size_, size); }

  // So many bytes of the reserve served nobody, and went back for their age.
  void note_stale(size_t bytes) { size_ = std::max(subtract_or_zero(size_, bytes), std::min<size_t>(size_, kFloor)); }

  // In the last `time`, the live bytes rose by `rises` in all. Without a reserve, those would have been refaults.
  void age(size_t rises, os::Milliseconds time) {
    if (rises < time * 1000 * kCostlyRate) size_ = std::min<size_t>(size_, kSmall);
    if (now() > streak_end_) returned_ = returned_ / 2;
  }

  void forget() {
    size_ = kFloor;
    returned_ = 0;
    streak_end_ = 0;
  }

 private:
  static uint64_t now() { return os::now() * 1000; }

  void begin_streak() {
    streak_end_ = now();
    refaulted_ = 0;
    rise_ = 0;
    cycle_ = 0;
  }

  size_t cycles_;
  Relaxed<size_t> size_{kFloor};
  Relaxed<size_t> returned_;      // bytes that went back lately, and were not fetched again so far
  Relaxed<uint64_t> streak_end_;  // in microseconds; each refault puts it off by twenty times its cost
  Relaxed<size_t> refaulted_;     // bytes, in the whole streak
  Relaxed<size_t> rise_;          // bytes refaulted in the present cycle, less those returned
  Relaxed<size_t> cycle_;         // the largest rise of the streak: the size of one cycle
};

}  // namespace arena::returning

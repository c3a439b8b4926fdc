// How much deferred work one call may do. Reading a clock would cost more than most steps, so each has a price.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bits.hpp"

namespace arena {

// In nanoseconds, with cold caches, on a virtual machine. They only have to be right within a factor of two or three.
namespace price {

inline constexpr size_t kBlock = 100;        // following one link, and putting a block or a run back
inline constexpr size_t kSpan = 300;         // moving, freeing or scanning one
inline constexpr size_t kSystemCall = 6000;  // with its flush of the other cores' TLBs
inline constexpr size_t kPage = 300;         // 4 KiB that the kernel takes back

constexpr size_t of_pages(size_t bytes) { return bytes / (4 * kKiB) * kPage; }

}  // namespace price

// A step that has begun is finished, so the work may pass the budget by one step.
class Budget {
 public:
  // A longer slice gets done in fewer calls, and makes each of them wait longer.
  static constexpr size_t kSlice = 150'000;

  explicit Budget(size_t nanoseconds = kSlice) : left_(nanoseconds) {}
  static Budget endless() { return Budget(SIZE_MAX); }

  [[nodiscard]] bool is_spent() const { return left_ == 0; }
  [[nodiscard]] size_t left() const { return left_; }
  void spend(size_t nanoseconds) { left_ = subtract_or_zero(left_, nanoseconds); }

 private:
  size_t left_;
};

}  // namespace arena

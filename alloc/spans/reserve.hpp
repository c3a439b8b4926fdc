// How much freed memory may stay resident without a helper thread to return it later.
//
// It starts small. When memory is needed again soon after some was returned, those page faults were wasted, and the
// reserve grows by twice as much. So a program whose cycles fit under the cap soon stops paying for its pages.
#pragma once

#include <algorithm>

#include "settings/settings.hpp"

namespace arena {

// Its user locks it.
template <size_t kFloor, size_t kCap = SIZE_MAX>
class Reserve {
 public:
  [[nodiscard]] size_t size() const { return std::min(kFloor + proven_, cap()); }

  // Past this, memory goes back to the kernel.
  [[nodiscard]] size_t limit() const { return settings.return_delay == os::kForever ? SIZE_MAX : size(); }

  // The part of the limit that reuse has earned.
  [[nodiscard]] size_t proven() const { return subtract_or_zero(limit(), kFloor); }

  // `bytes` were given up for being past the limit.
  void note_returned(size_t bytes) {
    returned_ += bytes;
    if (returned_ > 2 * cap()) proven_ = 0;  // no reserve could carry a cycle this large
  }

  // `bytes` had to be fetched anew.
  void note_needed(size_t bytes) {
    const size_t wasted = std::min(bytes, returned_);
    returned_ -= wasted;
    proven_ = std::min(proven_ + 2 * wasted, cap());
  }

  // Time has passed, in which `unused` bytes of the reserve served nobody.
  void age(size_t unused) {
    returned_ /= 2;
    proven_ = subtract_or_zero(proven_, unused);
  }

 private:
  static size_t cap() { return settings.return_delay == 0 ? 0 : std::min<size_t>(kCap, settings.reserve); }

  size_t proven_ = 0;
  size_t returned_ = 0;  // lately, and not needed again so far
};

// Whether a helper thread returns memory as it ages. If none does, free returns what passes a reserve. Relaxed: a stale
// value only moves the moment at which pages go back.
inline constinit Atomic<bool> helper_is_running{false};

}  // namespace arena

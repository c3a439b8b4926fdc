// When to ask for huge pages: once the heap is large, and only on evidence that the program touches what it allocates.
//
// The evidence comes from probes, ranges that were handed out on small pages. If most of those turn out to be resident,
// the heap gets credit for so many bytes of huge pages, and more after each later probe that passes. That bounds what a
// wrong guess wastes.
#pragma once

#include "spans/span.hpp"

namespace arena {

// A small heap gains little from huge pages, and one half-used chunk would be a large share of it.
inline constexpr size_t kHugePageThreshold = 16 * kMiB;

bool huge_pages_allowed();

// Whether most of `range` is resident.
bool is_dense(Range range);

// Used under the spans' lock.
class HugePages {
 public:
  // `chunks` are free and not resident, and `span` is about to be the first to use them. The result is those that now
  // get huge pages.
  Range offer(Range chunks, Range span, size_t heap_bytes);

  // For every span that takes new pages, whatever it will hold.
  void note_use(Range span);

  // Whether new chunks get huge pages.
  [[nodiscard]] bool is_generous(size_t heap_bytes) const { return credit_ != 0 && heap_bytes >= kHugePageThreshold; }

  // Must precede returning pages of `range`, or khugepaged would fill them in again. Huge pages that exist stay.
  static void withdraw(Range range);

 private:
  void judge_probes();

  // Each is the part of a chunk that has been handed out, the newest first. Several, since a thread may be slow to
  // touch its own.
  std::array<Range, 4> probes_{};
  size_t credit_ = 0;  // bytes that may still get huge pages
  size_t earned_ = 0;  // all the credit since the heap last ran out of it for want of evidence
};

}  // namespace arena

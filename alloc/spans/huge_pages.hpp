// When to ask for huge pages: once the heap is large, and only on evidence that the program touches what it allocates.
//
// Now and then a new chunk is left on small pages as a probe. If most of it turns out to be resident, the chunks that
// follow get huge pages, twice as many after each probe that passes. That bounds what a wrong guess wastes.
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
  // The bytes that get huge pages after a first probe, and after any. More means fewer probes on small pages, and more
  // waste when a program turns from dense to sparse.
  struct Credit {
    size_t first;
    size_t most;
  };

  // `chunks` are free, not resident, and about to be used. The result is the part that now gets huge pages.
  Range offer(Range chunks, size_t heap_bytes, Credit credit);

  // Must precede returning pages of `range`, or khugepaged would fill them in again. Huge pages that exist stay.
  static void withdraw(Range range);

 private:
  void judge_probe(Credit credit);

  Range probe_;
  size_t failed_looks_ = 0;
  size_t last_credit_ = 0;
  size_t credit_ = 0;  // bytes that may still get huge pages
};

}  // namespace arena

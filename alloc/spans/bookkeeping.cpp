#include "spans/bookkeeping.hpp"

#include <algorithm>

#include "os/lock.hpp"
#include "os/memory.hpp"

namespace arena::bookkeeping {
namespace {

// Each mapping is twice the last. Larger ones save system calls, and count against the limit on locked memory.
constexpr size_t kFirstMapping = 128 * kKiB;
constexpr size_t kLargestStep = 4 * kMiB;

constinit os::Lock<os::Rank::kBookkeeping> lock;
constinit Range unused;

// With the lock. Of two threads that map at once, the second gives its mapping up.
bool make_room(size_t bytes) {
  while (unused.bytes < bytes) {
    const size_t step = newest == nullptr ? kFirstMapping : std::min(2 * newest->bytes, kLargestStep);
    Range range{0, std::max(step, align_up(bytes + sizeof(Mapping), kFirstMapping))};
    Mapping* mapping = nullptr;
    {
      const os::Unlocked unlocked(lock);
      range.start = os::map(range.bytes);
      if (range.start == 0) return false;
      os::prefer(range, os::PageKind::kBase);  // these records are sparse
      mapping = new (pointer_to(range.start)) Mapping{nullptr, range.bytes};
    }
    if (unused.bytes >= bytes) {
      const os::Unlocked unlocked(lock);
      os::unmap(range);
    } else {
      mapping->older = newest;
      newest = mapping;
      unused = Range::between(range.start + sizeof(Mapping), range.end());
    }
  }
  return true;
}

}  // namespace

void* allocate(size_t bytes) {
  bytes = align_up(bytes, kCacheLine);
  const os::Guard guard(lock);
  if (!make_room(bytes)) return nullptr;
  unused = Range::between(unused.start + bytes, unused.end());
  return pointer_to(unused.start - bytes);
}

// From the other end, so that aligning it leaves no gap.
uintptr_t allocate_page() {
  const os::Guard guard(lock);
  if (!make_room(os::page_size())) return 0;
  unused.bytes -= os::page_size();
  return unused.end();
}

void reserve(size_t bytes) {
  const os::Guard guard(lock);
  make_room(bytes);
}

const Mapping* newest_mapping() {
  const os::Guard guard(lock);
  return newest;
}

void before_fork() { lock.drain(); }

void after_fork_in_child() {
  if (lock.reclaim()) unused = {};
}

}  // namespace arena::bookkeeping

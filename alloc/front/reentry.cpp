#include "front/reentry.hpp"

#include <algorithm>
#include <new>

#include "os/atomic.hpp"
#include "os/memory.hpp"
#include "slabs/size_classes.hpp"

namespace arena::reentry {
namespace {

// The first bytes of a mapping. Each block after them has its size in the word before it.
struct Region {
  Region* older;
  uintptr_t end;
  Atomic<uintptr_t> unused;  // relaxed: it only has to give each block a place of its own
};

constinit Atomic<Region*> newest_region{nullptr};  // stored with release, to pair with the acquires here

uintptr_t cut(Region& region, size_t size, size_t alignment) {
  for (uintptr_t start = region.unused.load(kRelaxed);;) {
    const uintptr_t block = align_up(start + sizeof size, alignment);
    if (block + size > region.end) return 0;
    if (!region.unused.compare_exchange_weak(start, block + size, kRelaxed)) continue;
    *pointer_to<size_t>(block - sizeof size) = size;
    return block;
  }
}

}  // namespace

uintptr_t allocate(size_t size, size_t alignment) {
  if ((size | alignment) >= bit(os::kAddressBits)) return 0;
  size = align_up(std::max<size_t>(size, 1), kBlockAlignment);
  Region* region = newest_region.load(kAcquire);
  if (const uintptr_t block = region == nullptr ? 0 : cut(*region, size, alignment); block != 0) return block;

  const size_t bytes = align_up(sizeof(Region) + sizeof size + alignment + size, kMiB);
  const uintptr_t start = os::map(bytes);
  if (start == 0) return 0;
  region = new (pointer_to(start)) Region{region, start + bytes, start + sizeof(Region)};
  const uintptr_t block = cut(*region, size, alignment);
  while (!newest_region.compare_exchange_weak(region->older, region, kRelease, kRelaxed)) {
  }
  return block;
}

size_t size_of(uintptr_t block) {
  for (const Region* region = newest_region.load(kAcquire); region != nullptr; region = region->older) {
    if (Range::between(address_of(region + 1), region->end).contains(block))
      return *pointer_to<size_t>(block - sizeof(size_t));
  }
  return 0;
}

}  // namespace arena::reentry

#include "spans/bookkeeping.hpp"

#include <algorithm>

#include "os/memory.hpp"

namespace arena::bookkeeping {
namespace {

// Larger mappings save system calls and cost only address space.
constexpr size_t kMappingBytes = 512 * kKiB;

// The first bytes of each mapping.
struct alignas(kCacheLine) Mapping {
  const Mapping* older;
  size_t bytes;
};

constinit os::Lock<os::Rank::kBookkeeping> lock;
constinit const Mapping* newest = nullptr;
constinit Range unused;

Range add_mapping(size_t payload) {
  const size_t bytes = align_up(payload + sizeof(Mapping), kMappingBytes);
  const uintptr_t start = os::map(bytes);
  if (start == 0) return {};
  os::prefer({start, bytes}, os::PageKind::kSmall);  // these records are sparse
  newest = new (pointer_to(start)) Mapping{newest, bytes};
  return {start + sizeof(Mapping), bytes - sizeof(Mapping)};
}

}  // namespace

void* allocate(size_t bytes) {
  bytes = align_up(bytes, kCacheLine);
  const os::Guard guard(lock);
  const Range room = unused.bytes >= bytes ? unused : add_mapping(bytes);
  if (room.empty()) return nullptr;
  unused = Range::between(room.start + bytes, room.end());
  return pointer_to(room.start);
}

size_t resident_bytes() {
  const os::Guard guard(lock);
  size_t bytes = 0;
  for (const Mapping* mapping = newest; mapping != nullptr; mapping = mapping->older) {
    bytes += os::resident_bytes({address_of(mapping), mapping->bytes});
  }
  return bytes;
}

void for_each_mutex(os::MutexAction action) { action(lock.mutex()); }

}  // namespace arena::bookkeeping

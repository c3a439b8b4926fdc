// Memory for the allocator's own records. It is reused by type and never unmapped.
#pragma once

#include "base/range.hpp"

namespace arena::bookkeeping {

// Zeroed and aligned to a cache line, or null. It may make a system call, so the caller holds no shared lock.
void* allocate(size_t bytes);

// For a type of which zero bytes are a valid value. Constructing one would make all of its pages resident.
template <typename T>
T* make() {
  const size_t slack = alignof(T) > kCacheLine ? alignof(T) : 0;
  return pointer_to<T>(align_up(address_of(allocate(sizeof(T) + slack)), alignof(T)));
}

// The same for a whole page, which its user may return to the kernel. 0 if memory ran out.
uintptr_t allocate_page();

// Maps room for so many bytes now, and not when they are needed.
void reserve(size_t bytes);

// The first bytes of each mapping.
struct alignas(kCacheLine) Mapping {
  const Mapping* older;
  size_t bytes;
};

inline constinit const Mapping* newest = nullptr;  // under a lock, which newest_mapping() takes
const Mapping* newest_mapping();

void before_fork();
void after_fork_in_child();

}  // namespace arena::bookkeeping

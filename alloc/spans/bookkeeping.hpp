// Memory for the allocator's own records. It is reused by type and never unmapped.
#pragma once

#include <new>

#include "base/range.hpp"
#include "os/lock.hpp"

namespace arena::bookkeeping {

// Zeroed and aligned to a cache line, or null. Nothing is resident until it is touched.
void* allocate(size_t bytes);

// How much of all that was ever allocated is resident.
size_t resident_bytes();

void for_each_mutex(os::MutexAction action);

// Records of one type. The user of a pool locks it. A record that was given back keeps its contents but for `next`.
template <typename T>
class Pool {
 public:
  T* take() {
    if (T* reused = spare_) {
      spare_ = reused->next;
      return reused;
    }
    void* memory = allocate(sizeof(T));
    return memory == nullptr ? nullptr : new (memory) T;
  }

  void give(T& record) {
    record.next = spare_;
    spare_ = &record;
  }

 private:
  T* spare_ = nullptr;
};

}  // namespace arena::bookkeeping

// What the kernel says about this process. Nothing here calls malloc, so looking does not disturb the heap.
#pragma once

#include <chrono>
#include <cstddef>
#include <thread>

namespace support {

size_t page_size();

// Anonymous pages only: those of mapped files come and go with the page cache.
size_t resident_bytes();
size_t peak_resident_bytes();
size_t huge_page_bytes();
size_t address_space_bytes();
size_t page_faults();
size_t thread_count();

// Polls `condition`. The deadline is far beyond any promise, so that a busy machine fails no test.
template <typename Condition>
bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

// False where the kernel refuses more address space than there is memory.
bool overcommits();

}  // namespace support

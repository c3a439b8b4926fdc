// A burst of small blocks, large enough to stand out from the rest of the process.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "support/block.hpp"
#include "support/proc.hpp"
#include "support/threads.hpp"

namespace support {

constexpr size_t kBurstBytes = 96 * kMiB;

// The helper thread runs only while the program has a second thread of its own.
inline Sleeper second_thread() {
  return Sleeper([] { free(malloc(1)); });
}

class Burst {
 public:
  explicit Burst(size_t block_size = 512) : block_size_(block_size), blocks_(kBurstBytes / block_size) {}

  void allocate() {
    for (size_t i = 0; i < blocks_.size(); ++i) {
      if (blocks_[i] == nullptr) fill(blocks_[i] = malloc(block_size_), block_size_, i);
    }
  }

  void free_all() { free_all_but_every(0); }

  void free_all_but_every(size_t nth) {
    for (size_t i = 0; i < blocks_.size(); ++i) {
      if (nth == 0 || i % nth != 0) free(std::exchange(blocks_[i], nullptr));
    }
  }

  bool intact() const {
    for (size_t i = 0; i < blocks_.size(); ++i) {
      if (blocks_[i] != nullptr && !holds(blocks_[i], block_size_, i)) return false;
    }
    return true;
  }

  // The pages that the live blocks lie on, in bytes, if no two share one.
  size_t bytes_pinned() const {
    size_t pages = 0;
    const size_t page = page_size();
    for (void* block : blocks_) {
      const auto start = reinterpret_cast<uintptr_t>(block);
      if (block != nullptr) pages += (start + block_size_ - 1) / page - start / page + 1;
    }
    return pages * page;
  }

  // How far resident memory has grown since construction.
  size_t resident() const { return std::max(resident_bytes(), resident_before_) - resident_before_; }

  // Waits, with no call to the allocator, until at most `limit` bytes stay.
  testing::AssertionResult falls_to(size_t limit) const {
    if (eventually([&] { return resident() <= limit; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << resident() / kKiB << " KiB stay, not " << limit / kKiB;
  }

 private:
  size_t block_size_;
  std::vector<void*> blocks_;
  size_t resident_before_ = resident_bytes();
};

}  // namespace support

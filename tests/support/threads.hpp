// Threads that keep the allocator busy while a test does something else.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <thread>
#include <vector>

#include "support/block.hpp"

namespace support {

class BusyThreads {
 public:
  explicit BusyThreads(int count) {
    for (int i = 0; i < count; ++i) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  ~BusyThreads() {
    threads_.clear();
    std::free(mailbox_.load());
  }

 private:
  void work(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      EXPECT_TRUE(heap_works());
      std::free(mailbox_.exchange(std::malloc(64)));  // often another thread's block
      std::this_thread::yield();                      // or, on few cores, the test waits a time slice for each step
    }
  }

  std::atomic<void*> mailbox_{nullptr};
  std::vector<std::jthread> threads_;
};

}  // namespace support

// Threads that sleep, or keep the allocator busy, while a test does something else.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <thread>
#include <vector>

#include "support/block.hpp"

namespace support {

// Runs `work` on a thread that then sleeps for as long as this lives.
class Sleeper {
 public:
  template <typename Work>
  explicit Sleeper(Work work)
      : thread_([this, work] {
          work();
          done_.count_down();
          wake_.wait();
        }) {
    done_.wait();
  }
  ~Sleeper() { wake_.count_down(); }

 private:
  std::latch done_{1};
  std::latch wake_{1};
  std::jthread thread_;
};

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

#pragma once

#include <semaphore.h>

#include <cstddef>
#include <thread>
#include <vector>

namespace workload {

// Runs `body(index)` on `count` new threads and waits for them all.
template <class Body>
void run_threads(std::size_t count, const Body& body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::size_t index = 0; index < count; ++index) threads.emplace_back([&body, index] { body(index); });
  for (std::thread& thread : threads) thread.join();
}

// The part of `total` that falls to thread `index` of `count`.
constexpr std::size_t share(std::size_t total, std::size_t index, std::size_t count) {
  return total / count + (index < total % count ? 1 : 0);
}

// POSIX's semaphore sleeps at once, where std::counting_semaphore spins and yields first.
class Semaphore {
 public:
  Semaphore() : Semaphore(0) {}
  explicit Semaphore(unsigned count) { sem_init(&semaphore_, 0, count); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void acquire(std::size_t count = 1) {
    while (count > 0) {
      if (sem_wait(&semaphore_) == 0) --count;
    }
  }
  void release(std::size_t count = 1) {
    for (; count > 0; --count) sem_post(&semaphore_);
  }

 private:
  sem_t semaphore_{};
};

}  // namespace workload

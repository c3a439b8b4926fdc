// Spinning against sleeping: threads add to one counter under each kind of lock.
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <map>
#include <mutex>

#include "common/workload.hpp"
#include "os/mutex.hpp"

namespace workload {
namespace {

// With `kSpinsBeforeYield` zero it never yields.
template <int kSpinsBeforeYield>
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed);) {
        if (kSpinsBeforeYield != 0 && ++spins == kSpinsBeforeYield) {
          sched_yield();
          spins = 0;
        }
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

// It does not record whether anyone sleeps, so every unlock enters the kernel.
class KernelLock {
 public:
  void lock() {
    while (held_.exchange(1, std::memory_order_acquire) != 0)
      syscall(SYS_futex, &held_, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
  void unlock() {
    held_.store(0, std::memory_order_release);
    syscall(SYS_futex, &held_, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  std::atomic<std::uint32_t> held_{0};
};

// Starts `add(count)` on all threads at once, or the first would finish before the last existed.
template <class Add>
void race(std::size_t threads, std::size_t additions, const Add& add) {
  std::latch ready(static_cast<std::ptrdiff_t>(threads));
  Clock::time_point start;
  run_threads(threads, [&](std::size_t index) {
    if (index == threads - 1) start = Clock::now();
    ready.arrive_and_wait();
    add(share(additions, index, threads));
  });
  report_calls(additions, start);
}

template <class Lock>
std::size_t add_under(std::size_t threads, std::size_t additions) {
  Lock lock;
  std::size_t counter = 0;
  race(threads, additions, [&](std::size_t count) {
    for (; count > 0; --count) {
      const std::lock_guard guard(lock);
      ++counter;
    }
  });
  return counter;
}

std::size_t add_atomically(std::size_t threads, std::size_t additions) {
  std::atomic<std::size_t> counter = 0;
  race(threads, additions, [&](std::size_t count) {
    for (; count > 0; --count) counter.fetch_add(1, std::memory_order_relaxed);
  });
  return counter;
}

std::size_t add_per_thread(std::size_t threads, std::size_t additions) {
  std::atomic<std::size_t> total = 0;
  race(threads, additions, [&](std::size_t count) {
    std::size_t counter = 0;
    for (; count > 0; --count) escape(&++counter);
    total += counter;
  });
  return total;
}

using Form = std::size_t (*)(std::size_t threads, std::size_t additions);

std::map<std::string, Form> forms() {
  return {{"arena", add_under<arena::os::Mutex>},
          {"arena-spin-0", add_under<arena::os::BasicMutex<0>>},
          {"arena-spin-10", add_under<arena::os::BasicMutex<10>>},
          {"arena-spin-100", add_under<arena::os::BasicMutex<100>>},
          {"arena-spin-1000", add_under<arena::os::BasicMutex<1000>>},
          {"atomic", add_atomically},
          {"kernel", add_under<KernelLock>},
          {"per-thread", add_per_thread},
          {"pthread", add_under<std::mutex>},  // a pthread_mutex_t of the default kind
          {"spin", add_under<SpinLock<0>>},
          {"spin-yield", add_under<SpinLock<100>>}};
}

}  // namespace

Description describe() {
  Description description{.summary = "The threads share 50,000,000 additions to one counter.", .default_threads = 2};
  for (const auto& [name, form] : forms()) description.forms.push_back(name);
  return description;
}

void run(const Options& options) {
  const std::size_t additions = options.scaled(50'000'000);
  const Form form = forms().at(options.form);
  check(form(options.threads, additions) == additions, "the lock lost an addition");
}

}  // namespace workload

#include "os/sync.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "os/counters.hpp"
#include "os/keep_errno.hpp"

namespace arena::os {
namespace {

// From linux/futex.h and linux/membarrier.h, which a musl toolchain does not ship.
constexpr int kFutexWaitPrivate = 128;
constexpr int kFutexWakePrivate = 129;
constexpr int kMembarrierPrivateExpedited = 1 << 3;
constexpr int kMembarrierRegisterPrivateExpedited = 1 << 4;

constexpr Milliseconds kPerSecond = 1000;
constexpr long kNanosecondsEach = 1'000'000;

void futex_wake(Atomic<uint32_t>& word, int threads) {
  const KeepErrno keep;
  count(Event::kFutexWake);
  syscall(SYS_futex, &word, kFutexWakePrivate, threads);
}

bool membarrier(int command) {
  const KeepErrno keep;
  count(Event::kMembarrier);
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

}  // namespace

Milliseconds now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return static_cast<Milliseconds>(time.tv_sec) * kPerSecond +
         static_cast<Milliseconds>(time.tv_nsec / kNanosecondsEach);
}

void futex_wait(Atomic<uint32_t>& word, uint32_t expected, Milliseconds limit) {
  const KeepErrno keep;
  count(Event::kFutexWait);
  const timespec time{static_cast<time_t>(limit / kPerSecond),
                      static_cast<long>(limit % kPerSecond) * kNanosecondsEach};
  syscall(SYS_futex, &word, kFutexWaitPrivate, expected, limit == kForever ? nullptr : &time);
}

void futex_wake_one(Atomic<uint32_t>& word) { futex_wake(word, 1); }
void futex_wake_all(Atomic<uint32_t>& word) { futex_wake(word, INT32_MAX); }

bool fence_all_threads() {
  return membarrier(kMembarrierPrivateExpedited) ||
         (membarrier(kMembarrierRegisterPrivateExpedited) && membarrier(kMembarrierPrivateExpedited));
}

void prepare_fences() { membarrier(kMembarrierRegisterPrivateExpedited); }

}  // namespace arena::os

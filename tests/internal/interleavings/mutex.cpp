// The real mutex. Two threads inside at once are a data race on the count, and a lost wake-up is a deadlock.
#include "os/mutex.hpp"

#include "scenario.hpp"

namespace interleavings {
namespace of_mutex {

using arena::os::BasicMutex;
using checker::allow_early_wakes;

template <typename Mutex>
Mutex mutex;

unsigned entries = 0;

template <typename Mutex, unsigned kRounds>
void lock() {
  for (unsigned round = 0; round < kRounds; ++round) {
    mutex<Mutex>.lock();
    ++entries;
    mutex<Mutex>.unlock();
  }
}

template <typename Mutex, unsigned kEntries>
void finish() {
  checker::require(entries == kEntries, "an entry was lost");
  checker::require(mutex<Mutex>.try_lock(), "the mutex was left locked");
}

void nothing() {}

// Each thread locks it so many times.
template <typename Mutex, checker::Function kSetUp, unsigned... kRounds>
constexpr checker::Program kLocking{kSetUp, {lock<Mutex, kRounds>...}, finish<Mutex, (kRounds + ...)>};

// Spins that find the mutex held are all alike, so the larger scenarios make do with few.
constexpr Scenario kScenarios[] = {
    {"mutex_2", kLocking<arena::os::RealMutex, allow_early_wakes, 1, 1>},
    {"mutex_twice_2", kLocking<BasicMutex<2>, allow_early_wakes, 2, 2>},
    {"mutex_3", kLocking<BasicMutex<0>, nothing, 1, 1, 1>},
    {"mutex_spinning_3", kLocking<BasicMutex<1>, nothing, 1, 1, 1>},
    {"mutex_early_wakes_3", kLocking<BasicMutex<0>, allow_early_wakes, 1, 1, 1>},
};

}  // namespace of_mutex

constinit const std::span<const Scenario> kMutexScenarios = of_mutex::kScenarios;

}  // namespace interleavings

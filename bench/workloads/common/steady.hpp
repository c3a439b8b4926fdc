// Timing a round of work that is repeated for a fixed time, once it has reached its steady state.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "common/blocks.hpp"

namespace workload {

// Of all threads, so that an allocator pays for the work of its own.
inline double processor_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

inline long page_faults() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used.ru_minflt;
}

// Repeats `round` for `seconds` of processor time, at least once, and returns the seconds that one took.
template <class Round>
double repeat_for(double seconds, const Round& round) {
  constexpr double kReadingInterval = 1e-3;  // reading this clock is a system call, so it is done seldom
  const double began = processor_seconds();
  double spent = 0;
  std::size_t rounds = 0;
  for (std::size_t stride = 1; rounds == 0 || spent < seconds;) {
    for (std::size_t i = 0; i < stride; ++i) round();
    rounds += stride;
    spent = processor_seconds() - began;
    if (spent < kReadingInterval) stride *= 2;
  }
  return spent / static_cast<double>(rounds);
}

// Repeats `round` until it has stopped faulting pages in, or for `most_seconds`. Returns the seconds that it took.
template <class Round>
double warm_up(double most_seconds, const Round& round) {
  const double window_seconds = std::max(0.005, most_seconds / 50);  // faults on huge pages are few and far between
  constexpr long kStrayFaults = 1;
  const double began = processor_seconds();
  for (bool quiet = false; !quiet && processor_seconds() - began < most_seconds;) {
    const long before = page_faults();
    repeat_for(window_seconds, round);
    quiet = page_faults() - before <= kStrayFaults;
  }
  return processor_seconds() - began;
}

// Runs that share a core must be timed together, though one may be warm long before another. Each adds a byte to the
// file that the runner names, and waits for the others'. Meanwhile it keeps cycling, slowly, lest its allocator take it
// for idle.
template <class Round>
void wait_for_partners(const Round& round) {
  constexpr useconds_t kRestMicroseconds = 2000;
  const char* path = secure_getenv("BENCH_MEETING_FILE");
  const char* size = secure_getenv("BENCH_MEETING_SIZE");
  if (path == nullptr || size == nullptr) return;
  const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  check(file >= 0 && write(file, "+", 1) == 1, "cannot write to $BENCH_MEETING_FILE");
  const auto all_are_here = [file, count = std::atol(size)] { return lseek(file, 0, SEEK_END) >= count; };
  while (!all_are_here()) {
    for (int rest = 0; rest < 25 && !all_are_here(); ++rest) usleep(kRestMicroseconds);
    round();
  }
  close(file);
}

}  // namespace workload

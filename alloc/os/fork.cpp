#include "os/fork.hpp"

#include <algorithm>

#include "os/thread.hpp"

namespace arena::os {
namespace {

// A fork that waits for a thread is held up this long. With less, a forking thread would look stuck more often.
constexpr Milliseconds kPatience = 1;

// A handler that spins or polls for a waiting thread looks busy, and holds the fork up this long. With less, the child
// of a large process, whose page tables take milliseconds to copy, would more often find a lock's data torn.
constexpr Milliseconds kLongestWait = 20;

// Of the last thread that began a fork.
constinit Relaxed<int> forkers_clock;
constinit Relaxed<Milliseconds> forkers_deadline;

// Forks may overlap, so each forking thread has its own note.
[[gnu::tls_model("initial-exec")]] constinit thread_local int clock_before_fork = 0;

// The forking thread's processor time when this thread last found it stuck.
[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t stuck_at = 0;

}  // namespace

void announce_fork() {
  forking = true;
  forkers_clock = clock_before_fork = own_processor_clock();
  forkers_deadline = now() + kLongestWait;
  pending_forks.fetch_add(1);  // pairs with the acquire in wait_for_fork(), which reads those two
}

void end_fork_in_parent() {
  forking = false;
  pending_forks.fetch_sub(1, kRelaxed);
  futex_wake_all(pending_forks);
}

void end_fork_in_child() {
  forking = false;
  pending_forks.store(0, kRelaxed);
}

bool wait_for_fork(Milliseconds& deadline) {
  uint64_t before = stuck_at;
  while (pending_forks.load(kAcquire) != 0) {
    deadline = std::min<Milliseconds>(deadline, forkers_deadline);
    if (now() >= deadline) return false;
    const uint64_t spent = processor_time(forkers_clock);
    if (spent == before) {
      stuck_at = spent;
      return false;
    }
    before = spent;
    pause_for_fork();
  }
  return true;
}

// A thread's clock is named after its ID, and the child's thread has a new one.
bool is_forked_child() { return own_processor_clock() != clock_before_fork; }

void pause_for_fork() {
  if (const uint32_t forks = pending_forks.load(kRelaxed); forks != 0) futex_wait(pending_forks, forks, kPatience);
}

}  // namespace arena::os

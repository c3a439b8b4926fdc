#include "os/fork.hpp"

#include "os/sync.hpp"
#include "os/thread.hpp"

namespace arena::os {
namespace {

// A fork that waits for a thread is held up this long. With less, a forking thread would look stuck more often.
constexpr Milliseconds kPatience = 1;

constinit Relaxed<int> forkers_clock;

// The forking thread's processor time when this thread last found it stuck.
[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t stuck_at = 0;

}  // namespace

void announce_fork() {
  forking = true;
  forkers_clock = own_processor_clock();
  pending_forks.fetch_add(1, kRelaxed);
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

bool wait_for_fork() {
  uint64_t before = stuck_at;
  while (is_fork_pending()) {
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

// A process can read the clocks of its own threads only.
bool is_forked_child() { return processor_time(forkers_clock) == 0; }

void pause_for_fork() {
  if (const uint32_t forks = pending_forks.load(kRelaxed); forks != 0) futex_wait(pending_forks, forks, kPatience);
}

}  // namespace arena::os

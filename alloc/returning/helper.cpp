#include "returning/helper.hpp"

#include <optional>

#include "os/signals.hpp"
#include "os/symbols.hpp"
#include "os/thread.hpp"
#include "returning/allowance.hpp"
#include "returning/policy.hpp"
#include "settings/settings.hpp"

namespace arena::helper {
namespace {

using returning::helper_state;

// A program that starts and joins one thread after another would pay for a helper each time. So after a burst of starts
// there is one in this time, unless the threads are so many that one more does not count.
constexpr os::Milliseconds kStartInterval = 5;
constexpr os::Milliseconds kBurst = 32 * kStartInterval;
constexpr size_t kManyThreads = 8;

// Fork does not wait for this lock, whose holder may be waiting for libc's. The child makes it anew.
constinit os::Mutex lock;
constinit size_t threads = 0;
constinit std::optional<size_t> thread_local_bytes;
constinit pthread_t handle{};
constinit os::Milliseconds busy_until = 0;
constinit bool has_prepared_fences = false;

// Only the helper touches it. It outlasts a stop, so that ticks still come if the helper is restarted more often.
constinit std::optional<os::Milliseconds> sleep_start;

// Signals wait from a start or a stop until the lock is free: a handler may call exit, whose handlers join threads.
using Undisturbed = std::optional<os::SignalsBlocked>;

bool is_ticking() { return helper_state.load(kRelaxed) == returning::kTicking; }

// Another process cannot wake a thread without a signal, so no sleep is longer than a request may wait.
void sleep_while(uint32_t state, os::Milliseconds limit) {
  constexpr os::Milliseconds kLongestSleep = 1000;
  if (take_requests == nullptr) return os::futex_wait(helper_state, state, limit);
  os::futex_wait(helper_state, state, std::min(limit, kLongestSleep));
  if (helper_state.load(kRelaxed) != returning::kStopping) take_requests();
}

// A change of the delay wakes it, and takes effect at once.
void sleep_for_a_tick() {
  constexpr os::Milliseconds kClockStep = 5;  // so that one wait is enough, though the clock is coarse
  const os::Milliseconds start = sleep_start.value_or(os::now());
  for (sleep_start = start; is_ticking();) {
    const os::Milliseconds slept = os::now() - start;
    const os::Milliseconds length = returning::tick_length();
    if (slept >= length) return sleep_start.reset();
    sleep_while(returning::kTicking, length - slept + kClockStep);
  }
}

// Whoever leaves something to return then reads the state, in keep_up(). With the fence, either we see what it left or
// it sees us parked. Where the fence is refused and the processor reorders the two, the next slow call wakes us.
void park() {
  uint32_t state = returning::kTicking;
  if (!helper_state.compare_exchange_strong(state, returning::kParked)) return;
  os::fence_all_threads();
  state = returning::kParked;
  if (returning::holds_anything()) helper_state.compare_exchange_strong(state, returning::kTicking, kRelaxed);
  while (helper_state.load(kRelaxed) == returning::kParked) sleep_while(returning::kParked, os::kForever);
}

void* run(void* /*unused*/) {
  if (settings.stats != StatsFormat::kOff) os::name_thread("arena-helper");  // else a filter need not allow that call
  for (sleep_for_a_tick(); is_ticking(); sleep_for_a_tick()) {
    returning::tick();
    while (returning::work() && is_ticking()) {
    }
    if (!returning::holds_anything()) park();
  }
  return nullptr;
}

size_t least_threads() { return settings.helper_thread == HelperThread::kAlways ? 1 : 2; }

bool may_start_now() {
  const os::Milliseconds now = os::now();
  if (busy_until > now + kBurst && threads < kManyThreads) return false;
  busy_until = std::min(std::max(busy_until, now), now + kBurst) + kStartInterval;
  return true;
}

// The holder may never let go: a signal handler may have interrupted it, or it may be missing from a child of _Fork.
bool lock_within_a_second() {
  Atomic<uint32_t> never_woken{0};
  for (os::Milliseconds waited = 0; waited < 1000; ++waited) {
    if (lock.try_lock()) return true;
    os::futex_wait(never_woken, 0, 1);
  }
  return false;
}

// With the lock.
bool stop(Undisturbed& undisturbed) {
  if (helper_state.load(kRelaxed) == returning::kAbsent) return false;
  undisturbed.emplace();
  helper_state.store(returning::kStopping, kRelaxed);
  os::futex_wake_one(helper_state);
  os::join_thread(handle);
  helper_state.store(returning::kAbsent, kRelaxed);
  return true;
}

}  // namespace

void note_thread() {
  const os::Guard guard(lock);
  if (!thread_local_bytes) thread_local_bytes = os::thread_local_bytes();  // while nobody can hold the loader's lock
  if (++threads < least_threads() || settings.helper_thread == HelperThread::kOff) return;
  if (!std::exchange(has_prepared_fences, true)) os::prepare_fences();
}

bool note_end() {
  Undisturbed undisturbed;
  const os::Guard guard(lock);
  return --threads < least_threads() && stop(undisturbed);
}

void start_if_wanted() {
  Undisturbed undisturbed;
  const os::Guard guard(lock);
  if (helper_state.load(kRelaxed) != returning::kAbsent || threads < least_threads() ||
      settings.helper_thread == HelperThread::kOff || settings.return_delay == 0 || !returning::has_clock() ||
      !may_start_now()) {
    return;
  }
  undisturbed.emplace();
  helper_state.store(returning::kTicking, kRelaxed);
  if (!os::start_thread(handle, run, thread_local_bytes.value_or(0))) helper_state.store(returning::kAbsent, kRelaxed);
  returning::decide();
}

bool give_way() {
  Undisturbed undisturbed;
  if (helper_state.load(kRelaxed) == returning::kAbsent || !lock_within_a_second()) return false;
  const bool is_here = helper_state.load(kRelaxed) != returning::kAbsent && os::is_in_this_process(handle);
  if (is_here) {
    stop(undisturbed);
    busy_until = 0;  // the next start is not put off
  }
  lock.unlock();
  return is_here;
}

void reconsider() {
  {
    Undisturbed undisturbed;
    const os::Guard guard(lock);
    if (threads < least_threads()) stop(undisturbed);
  }
  start_if_wanted();
  uint32_t state = returning::kParked;
  helper_state.compare_exchange_strong(state, returning::kTicking, kRelaxed);
  if (returning::has_helper()) os::futex_wake_one(helper_state);
}

void after_fork_in_child(size_t threads_left) {
  new (&lock) os::Mutex;
  threads = threads_left;
  busy_until = 0;
}

}  // namespace arena::helper

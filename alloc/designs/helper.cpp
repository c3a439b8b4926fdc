#include "designs/helper.hpp"

#include "designs/thread.hpp"
#include "designs/upkeep.hpp"
#include "os/symbols.hpp"
#include "os/thread.hpp"
#include "spans/spans.hpp"

namespace arena::helper {
namespace {

// A smaller heap has too little to return to be worth a thread.
constexpr size_t kLeastHeap = kChunk + 1;

// With one thread left, the helper stays this many ticks: long enough to return what the others left behind, and not
// to be started anew for each of a series of short threads.
constexpr unsigned kTicksAlone = 8;

// With nothing to do for this many ticks it ends as well, and free returns memory until an allocation restarts it.
constexpr unsigned kTicksIdle = 2400;

constexpr os::Milliseconds kPauseAfterFailure = 1000;

// Fork does not take this lock, whose holder may be waiting for the dynamic loader's. The child makes it anew.
constinit os::Lock<os::Rank::kHelper> lock;
constinit pthread_t handle{};
constinit bool needs_join = false;
constinit os::Milliseconds next_attempt_at = 0;

constinit Atomic<uint32_t> must_stop{0};  // relaxed: joining orders the rest

// False if the helper must stop.
bool sleep_for_a_tick() {
  const os::Milliseconds end = os::now() + upkeep::tick_length();
  for (os::Milliseconds now = os::now(); now < end && must_stop.load(kRelaxed) == 0; now = os::now()) {
    constexpr os::Milliseconds kClockStep = 5;  // so that one wait is enough, though the clock is coarse
    os::futex_wait(must_stop, 0, end - now + kClockStep);
  }
  return must_stop.load(kRelaxed) == 0;
}

void* run(void* /*unused*/) {
  os::name_thread("arena-helper");
  unsigned alone = 0;
  unsigned idle = 0;
  uint32_t threads_seen = 0;
  while (alone < kTicksAlone && idle < kTicksIdle && sleep_for_a_tick()) {
    idle = upkeep::tick() ? 0 : idle + 1;
    const uint32_t threads_before = std::exchange(threads_seen, threads::ever.load(kRelaxed));
    alone = threads_seen == threads_before && threads::living.load(kRelaxed) < 2 ? alone + 1 : 0;
  }
  helper_is_running.store(false, kRelaxed);
  if (must_stop.load(kRelaxed) == 0)
    upkeep::trim();  // what was freed so far was left to us, and no free will see to it
  return nullptr;
}

bool is_wanted() {
  return threads::living.load(kRelaxed) >= 2 && settings.helper_thread != HelperThread::kOff &&
         settings.return_delay != 0 && settings.return_delay != os::kForever &&
         spans::totals().mapped_bytes >= kLeastHeap;
}

void join() {
  if (std::exchange(needs_join, false)) os::join_thread(handle);
}

}  // namespace

// pthread_create allocates; that call finds the lock taken.
void start_if_wanted(uintptr_t caller) {
  if (!is_wanted() || this_thread.stage != Thread::Stage::kEnrolled || !lock.try_lock()) return;
  if (!helper_is_running.load(kRelaxed) && os::now() >= next_attempt_at && !os::is_in_loader(caller)) {
    join();
    must_stop.store(0, kRelaxed);
    helper_is_running.store(true, kRelaxed);
    needs_join = os::start_thread(handle, run);
    if (!needs_join) {
      helper_is_running.store(false, kRelaxed);
      next_attempt_at = os::now() + kPauseAfterFailure;
    }
  }
  lock.unlock();
}

void stop() {
  const os::Guard guard(lock);
  if (!needs_join) return;
  must_stop.store(1, kRelaxed);
  os::futex_wake_one(must_stop);
  join();
}

void forget() {
  new (&lock) decltype(lock);
  needs_join = false;
  helper_is_running.store(false, kRelaxed);
}

}  // namespace arena::helper

#include "designs/lifecycle.hpp"

#include <unistd.h>

#include "designs/helper.hpp"
#include "designs/locked_heap.hpp"
#include "designs/private_heap.hpp"
#include "designs/visits.hpp"
#include "os/thread.hpp"
#include "spans/spans.hpp"

namespace arena::lifecycle {
namespace {

constexpr std::array<const Design*, kDesignNames.size()> kDesigns{&kTieredDesign, &kArenasDesign, &kPerThreadDesign,
                                                                  &kOneLockDesign};

enum class Progress : uint8_t { kNotStarted, kStarting, kStarted, kWithoutHooks };

// Stored with release, to pair with the acquire in enrol(): an enrolled thread sees the settings and the design.
constinit Atomic<Progress> progress{Progress::kNotStarted};

void on_thread_exit(void* /*unused*/) {
  if (std::exchange(this_thread.stage, Thread::Stage::kEnded) != Thread::Stage::kEnrolled) return;
  threads::detach_heap();
  if (threads::living.fetch_sub(1, kRelaxed) == 1) helper::stop();
}

// A program with one thread needs no locks for it, and may fork from a signal handler that interrupted their holder.
void before_fork() {
  if (os::is_only_thread()) return;
  os::lock_streams();
  for_each_mutex([](os::Mutex& mutex) { mutex.lock(); });
  os::forking = true;
}

// The registry's lock goes last. Else a thread could add an arena, which this would unlock in that thread's hands.
void unlock_all() {
  os::forking = false;
  for_each_mutex([](os::Mutex& mutex) {
    if (&mutex != &registry_lock.mutex()) mutex.unlock();
  });
  registry_lock.mutex().unlock();
}

void after_fork_in_parent() {
  if (!os::forking) return;
  unlock_all();
  os::unlock_streams_in_parent();
}

void after_fork_in_child() {
  helper::forget();
  threads::living.store(this_thread.stage == Thread::Stage::kEnrolled ? 1 : 0, kRelaxed);
  current_generation.fetch_add(1, kRelaxed);
  if (!os::forking) return;
  spans::forget_other_threads();
  unlock_all();
  os::unlock_streams_in_child();
}

}  // namespace

void start(char** environment) {
  Progress expected = Progress::kNotStarted;
  if (environment == nullptr || !progress.compare_exchange_strong(expected, Progress::kStarting, kRelaxed)) return;
  read_settings(environment);
  design = kDesigns[static_cast<size_t>(settings.design)];
  os::prepare_fences();
  const bool hooked = os::install({on_thread_exit, before_fork, after_fork_in_parent, after_fork_in_child});
  if (!hooked) warn({"cannot watch for fork and the end of threads; all threads will share one heap"});
  progress.store(hooked ? Progress::kStarted : Progress::kWithoutHooks, kRelease);
}

// In the order of their ranks. Gates are left out: only a visitor or the owner holds one. The heap of a thread that was
// inside it at the fork is never entered in the child, and the others are sleepers' heaps like any.
void for_each_mutex(os::MutexAction action) {
  action(visits::lock.mutex());
  action(registry_lock.mutex());
  for (LockedHeap* heap = &global_heap; heap != nullptr; heap = heap->following()) action(heap->lock.mutex());
  action(PrivateHeap::lock.mutex());
  spans::for_each_mutex(action);
}

void enrol() {
  this_thread.connect();
  if (progress.load(kRelaxed) == Progress::kNotStarted) start(environ);
  if (progress.load(kAcquire) != Progress::kStarted) return;
  this_thread.stage = Thread::Stage::kEnded;  // for now: the next call may allocate, and must not lead back here
  if (!os::watch_thread_exit()) return;
  this_thread.stage = Thread::Stage::kEnrolled;
  threads::living.fetch_add(1, kRelaxed);
  threads::ever.fetch_add(1, kRelaxed);
}

}  // namespace arena::lifecycle

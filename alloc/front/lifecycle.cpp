#include "front/lifecycle.hpp"

#include <unistd.h>

#include <cerrno>
#include <climits>

#include "front/fork.hpp"
#include "front/slow_call.hpp"
#include "heaps/heaps.hpp"
#include "os/symbols.hpp"
#include "os/thread.hpp"
#include "returning/allowance.hpp"
#include "returning/helper.hpp"
#include "settings/settings.hpp"
#include "spans/bookkeeping.hpp"

namespace arena::lifecycle {
namespace {

constexpr std::array<const Design*, kDesignNames.size()> kDesigns{&kTieredDesign, &kArenasDesign, &kPerThreadDesign,
                                                                  &kOneLockDesign};

enum class Progress : uint8_t { kNotStarted, kStarting, kStarted, kWithoutHooks };

// Stored with release, to pair with the acquire in enrol(): an enrolled thread sees the settings and the design.
constinit Atomic<Progress> progress{Progress::kNotStarted};

constinit Sum enrolled_threads;

// What was left to the helper has to go when that ends, since no later call may come.
void end_noted_thread() {
  if (!helper::note_end() || this_thread.is_inside) return;
  const Inside inside;
  returning::settle(this_thread.seat.cache);
}

// A thread keeps its cache for the rounds of destructors that are sure to come, so that their frees stay fast.
void on_thread_exit(void* /*unused*/) {
  os::refuse_cancellation();
  if (this_thread.stage != Thread::Stage::kEnrolled || (this_thread.last_rounds-- != 0 && os::watch_thread_exit()))
    return;
  this_thread.stage = Thread::Stage::kEnded;
  this_thread.seat.may_have_cache = false;
  enrolled_threads.subtract(1);
  if (this_thread.seat.cache != nullptr && !this_thread.is_inside) {
    const SlowCall call;
    ThreadCache& cache = *std::exchange(this_thread.seat.cache, nullptr);
    this_thread.connect();
    ThreadCaches::detach(cache);
  }
  if (std::exchange(this_thread.is_noted, false)) end_noted_thread();
}

// What a new thread is to run. Not a block of the heap, which would show in the program's statistics.
struct Start {
  Routine run;
  void* argument;  // of a spare one, the next
};

constinit Start* spare_start = nullptr;  // under the registry's lock; it changes by one store, so a fork cannot tear it

Start* take_start() {
  {
    const os::Guard guard(registry_lock);
    if (spare_start != nullptr) return std::exchange(spare_start, static_cast<Start*>(spare_start->argument));
  }
  return bookkeeping::make<Start>();
}

void give_start(Start& start) {
  const os::Guard guard(registry_lock);
  start.argument = spare_start;
  light_fence();
  spare_start = &start;
}

// It ends in a jump, so the thread's stack looks as it would without us. Another library's pthread_create may run it on
// a thread that is noted already.
void* begin_thread(void* start) {
  const auto [run, argument] = *static_cast<Start*>(start);
  note_allocation();
  this_thread.last_rounds = PTHREAD_DESTRUCTOR_ITERATIONS - 1;
  if (this_thread.stage != Thread::Stage::kEnrolled || std::exchange(this_thread.is_noted, true)) end_noted_thread();
  give_start(*static_cast<Start*>(start));
  return run(argument);
}

// The hook on a thread's end, the helper thread and the blocks all outlive the dlclose of a plug-in that holds arena.
[[gnu::constructor(101)]] void outlast_dlclose() { os::stay_loaded(); }

}  // namespace

void start(char** environment) {
  Progress expected = Progress::kNotStarted;
  if (environment == nullptr || !progress.compare_exchange_strong(expected, Progress::kStarting, kRelaxed)) return;
  if (stand_in_for_libc != nullptr) stand_in_for_libc();
  read_settings(environment);
  design = kDesigns[static_cast<size_t>(settings.design)];
  returning::decide();
  const bool hooked = os::install({on_thread_exit, forks::before, forks::after_in_parent, forks::after_in_child});
  if (!hooked) warn({"cannot watch for fork and the end of threads; all threads will share one heap"});
  progress.store(hooked ? Progress::kStarted : Progress::kWithoutHooks, kRelease);
}

void enrol() {
  this_thread.connect();
  if (progress.load(kRelaxed) == Progress::kNotStarted) start(environ);
  if (progress.load(kAcquire) != Progress::kStarted) return;
  this_thread.stage = Thread::Stage::kEnded;  // for now: the next call may allocate, and must not lead back here
  if (!os::watch_thread_exit()) return;
  this_thread.stage = Thread::Stage::kEnrolled;
  this_thread.seat.may_have_cache = true;
  this_thread.seat.shard = (enrolled_threads.add(1) - 1) % spans::kShards;
}

void note_this_thread() {
  note_allocation();
  if (this_thread.stage == Thread::Stage::kEnrolled && !std::exchange(this_thread.is_noted, true))
    helper::note_thread();
}

// The helper makes way if the program meets a limit on threads.
int start_thread(Create create, void* context, Routine run, void* argument) {
  note_this_thread();
  Start* start = this_thread.is_inside ? nullptr : take_start();
  if (start == nullptr) return create(context, run, argument);
  *start = {run, argument};

  helper::note_thread();
  int error = create(context, begin_thread, start);
  if (error == EAGAIN && helper::give_way()) error = create(context, begin_thread, start);
  if (error != 0) {
    give_start(*start);
    end_noted_thread();
  }
  return error;
}

}  // namespace arena::lifecycle

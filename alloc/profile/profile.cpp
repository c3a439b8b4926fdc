#include "profile/profile.hpp"

#include "front/blocks.hpp"
#include "front/thread.hpp"
#include "os/keep_errno.hpp"
#include "os/process.hpp"
#include "profile/dumps.hpp"
#include "profile/sites.hpp"
#include "settings/settings.hpp"

namespace arena::profile {
namespace {

// Relaxed: the first two only pick the thread that does something once.
constinit Atomic<bool> is_arming{false};
constinit Atomic<bool> catches_signal{false};
constinit Atomic<bool> was_ever_on{false};

// Threads and signal handlers may do this at once. They pass `changes` one by one, and the last sees what the others
// stored, and corrects it.
void switch_as_set() {
  const auto is_wanted = [] { return is_armed && settings.profile_active; };
  do {
    const bool on = is_wanted();
    if (on) was_ever_on.store(true, kRelaxed);
    is_on = on;
    divert_all_allocations.store(on, kRelaxed);
    changes.fetch_add(1, kAcquireRelease);
  } while (is_on != is_wanted() || divert_all_allocations.load(kRelaxed) != is_wanted());
}

// connect() would race with the code that the signal interrupted. A closed gate is always right, and leads to
// catch_up().
void on_signal(int /*signal*/) {
  if (is_on) {
    dump();
  } else {
    settings.profile_active = true;
    switch_as_set();
    this_thread.allocating = &this_thread.dead_end;
  }
}

// A thread that loses the race goes on, since the winner switches the profile afterwards.
bool arm() {
  if (is_arming.exchange(true, kRelaxed)) return true;
  if (!prepare_sites()) {
    is_arming.store(false, kRelaxed);
    return false;
  }
  seed_sampler();
  is_armed = true;
  return true;
}

}  // namespace

bool follow_settings(Arming arming) {
  const os::KeepErrno keep;
  const std::string_view file = settings.profile.text();
  if (file.empty() && arming == Arming::kIfNamed && !is_armed) return true;
  if ((!file.empty() && !name_files(file)) || !arm()) return false;
  switch_as_set();
  this_thread.connect();
  const int signal = settings.profile_signal;
  if (signal != 0 && !catches_signal.exchange(true, kRelaxed) && !os::catch_signal(signal, on_signal)) {
    warn({"cannot catch the signal that ARENA_PROFILE_SIGNAL names"});
  }
  return true;
}

// While the unwinder cannot be loaded, the thread keeps coming back. So it is loaded early in a process that starts
// armed, and not at whatever call follows the signal.
void catch_up(uintptr_t caller) {
  const uint32_t seen_before = std::exchange(changes_seen, changes.load(kAcquire));
  countdowns = {};  // the rate may have changed
  this_thread.connect();
  if (!load_unwinder(caller)) changes_seen = seen_before;
}

void finish() {
  if (was_ever_on.load(kRelaxed)) write_own_file();
}

}  // namespace arena::profile

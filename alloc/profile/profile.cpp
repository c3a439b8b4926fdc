#include "profile/profile.hpp"

#include "front/blocks.hpp"
#include "front/thread.hpp"
#include "os/keep_errno.hpp"
#include "os/process.hpp"
#include "profile/dumps.hpp"
#include "profile/flagged.hpp"
#include "profile/sites.hpp"
#include "settings/settings.hpp"

namespace arena::profile {
namespace {

// Relaxed: the first two only pick the thread that does something once.
constinit Atomic<bool> is_arming{false};
constinit Atomic<bool> catches_signal{false};
constinit Atomic<bool> was_ever_on{false};

// Sequentially consistent, like the other inputs of switch_as_set().
constinit Atomic<size_t> leased_rate{0};  // 0 for no lease
constinit Atomic<os::Milliseconds> lease_end{0};

size_t wanted_rate() { return !is_armed ? 0 : is_on_by_settings() ? settings.profile_rate + 0 : leased_rate.load(); }

// Threads and signal handlers may do this at once. They pass `changes` one by one, and the last sees what the others
// stored, and corrects it.
void switch_as_set() {
  for (bool is_right = false; !is_right;) {
    if (is_on_by_settings()) was_ever_on.store(true, kRelaxed);
    size_t rate = wanted_rate();
    ledger.rate = rate;
    is_on = rate != 0;
    divert_refills.store(rate != 0, kRelaxed);
    changes.fetch_add(1, kAcquireRelease);
    rate = wanted_rate();
    is_right = ledger.rate == rate && is_on == (rate != 0) && divert_refills.load(kRelaxed) == (rate != 0);
  }
}

// connect() would race with the code that the signal interrupted. A closed gate is always right, and leads to
// catch_up().
void on_signal(int /*signal*/) {
  if (is_on_by_settings()) {
    dump();
  } else {
    settings.profile_active = true;
    switch_as_set();
    this_thread.refilling = &this_thread.dead_end;
  }
}

// A thread that loses the race goes on, since the winner switches the profile afterwards.
bool arm() {
  if (is_arming.exchange(true, kRelaxed)) return true;
  if (!prepare_sites() || !flagged::prepare()) {
    is_arming.store(false, kRelaxed);
    return false;
  }
  ledger.armed_at = os::nanoseconds_now();
  seed_sampler(ledger.armed_at);
  is_armed = true;
  return true;
}

}  // namespace

bool follow_settings(Arming arming) {
  const os::KeepErrno keep;
  const std::string_view file = settings.profile.text();
  if (file.empty() && arming == Arming::kIfNamed && !is_own) return true;
  if ((!file.empty() && !name_files(file)) || !arm()) return false;
  is_own = true;
  switch_as_set();
  catch_up();
  const int signal = settings.profile_signal;
  if (signal != 0 && !catches_signal.exchange(true, kRelaxed) && !os::catch_signal(signal, on_signal)) {
    warn({"cannot catch the signal that ARENA_PROFILE_SIGNAL names"});
  }
  return true;
}

bool is_on_by_settings() { return is_own && settings.profile_active; }

bool lease(size_t rate) {
  const os::KeepErrno keep;
  if (rate != 0 && !arm()) return false;
  lease_end = os::now() + kLease;
  if (leased_rate.exchange(rate) != rate) switch_as_set();
  return true;
}

// A renewal at this very moment may be lost, and the next one makes up for it.
void end_lease_if_over() {
  if (leased_rate != 0 && os::now() > lease_end) lease(0);
}

void catch_up() {
  changes_seen = changes.load(kAcquire);
  lines = {};  // the rate may have changed
  this_thread.connect();
}

void finish() {
  if (was_ever_on.load(kRelaxed)) write_own_file();
}

}  // namespace arena::profile

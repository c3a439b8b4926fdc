#include "front/fork.hpp"

#include "front/thread.hpp"
#include "heaps/heaps.hpp"
#include "heaps/private_heap.hpp"
#include "os/thread.hpp"
#include "returning/helper.hpp"
#include "returning/policy.hpp"
#include "settings/settings.hpp"

namespace arena::forks {
namespace {

void mend_what_is_torn() {
  os::end_fork_in_child();
  spans::after_fork_in_child();
  flag_pages::after_fork_in_child();
  Heaps::after_fork_in_child();
  if (registry_lock.reclaim()) ThreadCaches::forget_spares(), PrivateHeap::forget_spares();
  returning::after_fork_in_child();
}

}  // namespace

// The locks are drained in the order of their ranks. A thread that forks from a signal handler may hold one itself.
void before() {
  if (os::is_only_thread() || this_thread.is_inside) return;
  os::announce_fork();
  returning::before_fork();
  registry_lock.drain();
  Heaps::before_fork();
  flag_pages::before_fork();
  spans::before_fork();
}

void after_in_parent() {
  if (os::forking) os::end_fork_in_parent();
}

void in_foreign_handler() {
  if (os::is_forked_child()) mend_what_is_torn();
}

// The other threads' caches are sleepers' caches like any.
void after_in_child() {
  current_generation += 1;
  if (os::forking) mend_what_is_torn();
  ThreadCaches::inherit(this_thread.seat.cache);
  reset_settings_in_child();
  returning::start_anew();
  helper::after_fork_in_child(this_thread.is_noted ? 1 : 0);
  if (!this_thread.is_inside) helper::start_if_wanted();
}

}  // namespace arena::forks

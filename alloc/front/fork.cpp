#include "front/fork.hpp"

#include "front/thread.hpp"
#include "os/thread.hpp"
#include "returning/helper.hpp"
#include "returning/policy.hpp"
#include "settings/settings.hpp"

namespace arena::forks {
namespace {

void inherit_heap() {
  this_thread.seat.heap = ThreadHeaps::inherit(this_thread.seat.heap);
  this_thread.connect();
}

void give_up_what_is_torn() {
  os::end_fork_in_child();
  spans::after_fork_in_child();
  PrivateHeap::after_fork_in_child();
  shared_heaps::after_fork_in_child();
  ThreadHeaps::after_fork_in_child();
  returning::after_fork_in_child();
}

}  // namespace

// The locks are drained in the order of their ranks. A thread that forks from a signal handler may hold one itself.
void before() {
  if (os::is_only_thread() || this_thread.is_inside) return;
  os::announce_fork();
  returning::before_fork();
  shared_heaps::before_fork();
  PrivateHeap::before_fork();
  spans::before_fork();
}

void after_in_parent() {
  if (os::forking) os::end_fork_in_parent();
}

void in_foreign_handler() {
  if (!os::is_forked_child()) return;
  give_up_what_is_torn();
  inherit_heap();
}

// The heap of a thread that was inside it at the fork is never entered, and the others are sleepers' heaps like any.
void after_in_child() {
  current_generation += 1;
  if (os::forking) give_up_what_is_torn();
  inherit_heap();
  reset_settings_in_child();
  returning::start_anew();
  helper::after_fork_in_child(this_thread.is_noted ? 1 : 0);
  if (!this_thread.is_inside) helper::start_if_wanted();
}

}  // namespace arena::forks

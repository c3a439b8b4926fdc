// Keeping other threads out of the allocator's locks while one forks.
//
// Holding every lock across the fork would be simpler, and glibc does that for its own malloc. But it takes them last.
// After our handler come other libraries' handlers and glibc's locks on streams and popen, and whoever holds one of
// those may be calling malloc. So threads wait only while the forking thread runs, and only up to a deadline. Then
// they go on, and should one be inside a lock at the very moment of the fork, the child gives up what that lock guards.
#pragma once

#include <cstdint>

#include "os/sync.hpp"

namespace arena::os {

// Whether this thread is between announce_fork() and the fork's end.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool forking = false;

// The forking thread raises this and then reads each lock; others take a lock and then read this. A processor that lets
// those two overlap may let a thread through unseen, like one that is past its deadline.
inline constinit Atomic<uint32_t> pending_forks{0};

inline bool is_fork_pending() { return pending_forks.load(kRelaxed) != 0; }

void announce_fork();
void end_fork_in_parent();
void end_fork_in_child();

// True once no fork is pending, and false if the forking thread has stopped running or its time is up. `deadline`
// starts as kForever and becomes the first fork's, so that a series of forks keeps a thread no longer than one does.
bool wait_for_fork(Milliseconds& deadline);

// For the forking thread, in the handlers of other libraries.
bool is_forked_child();
void pause_for_fork();

}  // namespace arena::os

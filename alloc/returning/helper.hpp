// The helper thread, which returns memory while the program makes no calls.
//
// It starts where the program starts a thread, and ends inside the last but one of the program's threads. So when that
// one has been joined the process is alone again, and the helper never keeps a process alive. None of this is ever
// called from malloc or free, whose caller may hold a lock that pthread_create takes.
#pragma once

#include <cstddef>

namespace arena::helper {

// One more of the program's threads is sure to call note_end().
void note_thread();

// True if the helper has ended with it.
bool note_end();

// Starts the helper, if the threads and the settings call for one.
void start_if_wanted();

// Ends it until the next start_if_wanted(), for a call of the program's that it would hinder. False if there is none.
bool give_way();

// After a change of the settings.
void reconsider();

// Defined by api/requests.cpp. The helper calls it each time that it wakes, and at least once a second.
[[gnu::weak]] void take_requests();

// In the child of a fork, where it does not exist. `threads_left` is 1 if the caller has been noted, else 0.
void after_fork_in_child(size_t threads_left);

}  // namespace arena::helper

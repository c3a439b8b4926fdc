// Threads and fork. Any of these may call malloc: call them with no lock of the heap held.
#pragma once

#include <pthread.h>

#include <cstdint>

namespace arena::os {

struct Hooks {
  void (*thread_exit)(void*);
  void (*before_fork)();
  void (*after_fork_in_parent)();
  void (*after_fork_in_child)();
};

// Once for the process.
bool install(const Hooks& hooks);

// Has the `thread_exit` hook called when the calling thread ends.
bool watch_thread_exit();

// Starts a thread that takes no signals.
bool start_thread(pthread_t& thread, void* (*run)(void*));
void join_thread(pthread_t thread);

// The name that ps and debuggers show for the calling thread.
void name_thread(const char* name);

// True only if libc knows that the process has never had a second thread.
bool is_only_thread();

// glibc's fork takes the lock on its list of streams after all handlers have run, and that lock's holder may wait for
// a thread that is inside malloc. So ours take it first, as glibc's own malloc does.
void lock_streams();
void unlock_streams_in_parent();
void unlock_streams_in_child();

}  // namespace arena::os

// Threads, as libc offers them.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <cstddef>
#include <cstdint>

namespace arena::os {

// ---- These may call malloc: call them with no lock of the heap held ----

struct Hooks {
  void (*thread_exit)(void*);
  void (*before_fork)();
  void (*after_fork_in_parent)();
  void (*after_fork_in_child)();
};

// Once for the process.
bool install(const Hooks& hooks);

// Has the `thread_exit` hook called when the calling thread ends. From that hook, it asks for one more call in the next
// round of destructors, if there is one.
bool watch_thread_exit();

// pthread_create. Where that is wrapped, api/threads.cpp defines this anew.
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*));

// Starts a thread that takes no signals. Never from malloc or free, whose caller may hold a lock that this takes.
bool start_thread(pthread_t& thread, void* (*run)(void*), size_t thread_local_bytes);
void join_thread(pthread_t thread);

// ---- These do not ----

// False in a child of vfork, _Fork or clone, which no fork handler has told that the parent's threads are not its own.
bool is_in_this_process(pthread_t thread);

// What the program has asked of the scheduler, with success. A thread from start_thread() drops a policy or a single
// core that it may have inherited so. To ask the kernel instead would take system calls that a filter may kill for, and
// would not tell these from what chrt or taskset gave the whole process.
void note_policy(int policy);
void note_cores(size_t bytes, const cpu_set_t* cores);

// For a thread that is ending. glibc would still cancel one of the asynchronous type, with our locks held.
void refuse_cancellation();

// For ps and debuggers.
void name_thread(const char* name);

// The calling thread's clock of processor time, and what such a clock shows in nanoseconds; 0 if its thread is gone.
int own_processor_clock();
uint64_t processor_time(int clock);

}  // namespace arena::os

// The start of the process, the start and end of a thread, and fork.
#pragma once

#include "designs/thread.hpp"

namespace arena::lifecycle {

// Reads the settings, chooses the design and installs the hooks, once. Without an environment it is too early.
void start(char** environment);

// Calls `action` for each mutex that fork takes.
void for_each_mutex(os::MutexAction action);

// Asks to be told of the calling thread's end.
void enrol();

inline void note_allocation() {
  if (this_thread.stage == Thread::Stage::kNew) [[unlikely]] {
    enrol();
  }
}

// glibc frees a few blocks after a thread's destructors have run. Enrolling for those, we would wait for an end that
// has passed.
inline void note_free() {
  constexpr uint8_t kFreesBeforeEnrolling = 32;
  if (this_thread.stage == Thread::Stage::kNew && ++this_thread.frees_while_new >= kFreesBeforeEnrolling) [[unlikely]] {
    enrol();
  }
}

}  // namespace arena::lifecycle

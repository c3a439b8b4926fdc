// The start of the process, and the start and end of a thread.
#pragma once

#include "front/thread.hpp"

namespace arena::lifecycle {

// Reads the settings, chooses the design and installs the hooks, once. Without an environment it is too early.
void start(char** environment);

// Defined where arena's functions replace libc's, by api/stand_in.cpp. start() calls it, so that it precedes the first
// dlopen also where another library's constructor runs before ours: the loader allocates before it looks anything up.
[[gnu::weak]] void stand_in_for_libc();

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

// ---- The program's threads, for the helper. Never from malloc or free. ----

// Counts the calling thread among them, unless it is ending.
void note_this_thread();

// Starts one by `create`, whose result is 0 or an error. The helper may start after it.
using Routine = void* (*)(void*);
using Create = int (*)(void* context, Routine run, void* argument);
int start_thread(Create create, void* context, Routine run, void* argument);

}  // namespace arena::lifecycle

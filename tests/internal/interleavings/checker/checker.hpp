// A model checker that runs compiled code. The program is built with ThreadSanitizer's instrumentation and linked to
// this library in place of that runtime, so each atomic operation waits for its turn and each plain access is checked.
//
// It runs the program's threads again and again, until every order of their conflicting steps has been seen
// with every value that a load may return (memory_model.hpp), or all such runs within a bound (search.hpp). The first
// fault is printed and ends the process.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace checker {

using Function = void (*)();

inline constexpr size_t kMostThreads = 3;

struct Program {
  Function set_up;                             // once, alone
  std::array<Function, kMostThreads> threads;  // null for those that are not needed, or are left to pthread_create
  Function finish;                             // after each interleaving, alone
};

enum class Reduction : uint8_t { kOn, kOff };

// The most departures in one run. A departure is a switch away from a thread that could have gone on, or a stale load.
using Bound = std::optional<size_t>;

struct Result {
  size_t interleavings = 0;
  size_t with_stale_loads = 0;
  size_t most_steps = 0;
  size_t outcomes = 0;  // different ones
};

Result explore(const Program& program, Bound bound, Reduction reduction = Reduction::kOn);

// ---- For the program ----

[[noreturn]] void fail(const char* fault);

inline void require(bool holds, const char* fault) {
  if (!holds) fail(fault);
}

void note_outcome(uint64_t outcome);

// In `set_up` and `finish`: calls the function with that thread's thread-local variables.
void as_thread(size_t thread, Function function);

// Takes memory out of the model: no thread is preempted at it, and every load of it returns the latest value.
void ignore(const void* start, size_t bytes);

// A mutex that locks in one step. 0 is free.
void lock(uint32_t& word);
bool try_lock(uint32_t& word);
void unlock(uint32_t& word);

// Runs the rounds of the thread-exit destructor that the program has registered, as libc would.
void end_thread();

// From now on a futex wait may also return for no reason, once for each thread and run.
void allow_early_wakes();

// From now on membarrier fails, as in a sandbox.
void refuse_membarrier();

// ---- These need a bound, and so do pthread_create and a futex wait with a time limit ----

// Both ways get their runs. In the child the other threads are gone, and left their memory as it was at their last
// step.
enum class Side : uint8_t { kParent, kChild };
Side fork();

// A wait with a limit usually times out only when no other thread can run. From now on, each thread's first `count` in
// a run do so at once, and so end at any point of the others' work.
void allow_timeouts(size_t count);

// From now on the threads' clocks of processor time stand still, as if they all slept.
void stop_processor_clocks();

// The threads that pthread_create has started and nobody has joined. They may sleep for good when the run ends.
size_t unjoined_threads();

}  // namespace checker

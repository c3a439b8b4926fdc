// A model checker that runs compiled code. The program is built with ThreadSanitizer's instrumentation and linked to
// this library in place of that runtime, so each atomic operation waits for its turn and each plain access is checked.
//
// It runs the program's threads again and again, until every order of their conflicting steps has been seen
// (search.hpp) with every value that a load may return (memory_model.hpp). The first fault is printed and ends the
// process.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace checker {

using Function = void (*)();

inline constexpr size_t kMostThreads = 3;

struct Program {
  Function set_up;                             // once, alone
  std::array<Function, kMostThreads> threads;  // null for those that are not needed
  Function finish;                             // after each interleaving, alone
};

enum class Reduction : uint8_t { kOn, kOff };

struct Result {
  size_t interleavings = 0;
  size_t with_stale_loads = 0;
  size_t most_steps = 0;
  size_t outcomes = 0;  // different ones
};

Result explore(const Program& program, Reduction reduction = Reduction::kOn);

// ---- For the program ----

[[noreturn]] void fail(const char* fault);

inline void require(bool holds, const char* fault) {
  if (!holds) fail(fault);
}

void note_outcome(uint64_t outcome);

// In `set_up` and `finish`: calls the function with that thread's thread-local variables.
void as_thread(size_t thread, Function function);

// Takes memory out of the model. Nothing that is under test may depend on what it holds.
void ignore(const void* start, size_t bytes);

// A mutex that locks in one step. 0 is free.
void lock(uint32_t& word);
bool try_lock(uint32_t& word);
void unlock(uint32_t& word);

// Calls the thread-exit destructor that the program has registered.
void end_thread();

// From now on a futex wait may also return for no reason, once for each thread and run.
void allow_early_wakes();

// From now on membarrier fails, as in a sandbox.
void refuse_membarrier();

}  // namespace checker

// The program's threads are coroutines of the one real thread, and change places only between steps.
#pragma once

#include <ctime>

#include "checker/memory_model.hpp"

namespace checker::scheduler {

// For the search, a membarrier writes this word and a compiler's fence reads it.
inline constexpr char kFences = 0;

// What a step works with.
struct Turn {
  size_t thread;
  Search& search;
  MemoryModel& model;
};

// Returns when the calling thread may take this step. Nothing during `set_up` and `finish`, which run alone.
std::optional<Turn> await(const Step& step);

// A plain access.
void touch(const void* address, size_t bytes, MemoryModel::Access access, const void* code);

// As the futex calls. `limit` may be null. Any of several sleepers may be the one woken.
void sleep_if(const uint32_t& word, uint32_t expected, const timespec* limit, const void* code);
void wake_one(const uint32_t& word, const void* code);
void wake_all(const uint32_t& word, const void* code);

// As pthread_create and pthread_join. A thread is known by its number.
size_t spawn(void* (*run)(void*), void* argument, const void* code);
void join(size_t thread, const void* code);

// The calling thread's number, which is kMostThreads for `set_up` and `finish`.
size_t self();

// False once it has ended, and for every thread in the child of a fork.
bool exists(size_t thread);

// Each thread has a time of its own, which passes only when it naps or a wait times out.
timespec& time();
void pass_time(timespec length);

}  // namespace checker::scheduler

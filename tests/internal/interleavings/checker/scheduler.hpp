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

// As the futex calls. Any of several sleepers may be the one woken.
void sleep_if(const uint32_t& word, uint32_t expected, const void* code);
void wake_one(const uint32_t& word, const void* code);

// Each thread has a time of its own, which passes only when it naps.
timespec& time();

}  // namespace checker::scheduler

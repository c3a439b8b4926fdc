// A vector clock: for each thread, how far it is known to have come.
#pragma once

#include <algorithm>

#include "checker/checker.hpp"

namespace checker {

using Time = uint16_t;  // 0 is before every step
using Clock = std::array<Time, kMostThreads>;

inline void join(Clock& clock, const Clock& other) {
  for (size_t thread = 0; thread < kMostThreads; ++thread) clock[thread] = std::max(clock[thread], other[thread]);
}

}  // namespace checker

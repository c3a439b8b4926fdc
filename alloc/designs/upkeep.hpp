// Returning memory as time passes. The delay is cut into ticks, which the helper thread drives if there is one, and
// else whichever thread next takes a slow path.
#pragma once

#include <cstddef>

#include "os/memory.hpp"
#include "os/sync.hpp"

namespace arena::upkeep {

os::Milliseconds tick_length();

// One tick's work. False if no thread has made a call since the last one, and nothing is left to return.
bool tick();

// Does the ticks that are due, for a process without a helper thread. The caller is in no heap and holds no lock.
void tick_if_due();

// If a large reserve waits for the clock, sends the thread's next few allocations down the slow path, which reads it.
void read_clock_soon();

// Returns all free memory now. The result is in bytes.
size_t trim();

// Trims, and gives up free address space too.
void make_room();

// Memory or address space that lies free elsewhere may be just what a failed attempt to allocate was missing.
template <typename Attempt>
auto with_second_try(size_t size, Attempt attempt) {
  auto result = attempt();
  if (!result && size < bit(os::kAddressBits - 1)) [[unlikely]] {
    make_room();
    result = attempt();
  }
  return result;
}

}  // namespace arena::upkeep

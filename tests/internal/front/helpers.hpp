#pragma once

#include <thread>
#include <vector>

#include "front/blocks.hpp"
#include "front/thread.hpp"
#include "internal/heaps/helpers.hpp"
#include "internal/support/fake_kernel.hpp"
#include "internal/support/machine.hpp"
#include "internal/support/require.hpp"
#include "internal/support/tested.hpp"
#include "returning/allowance.hpp"
#include "returning/policy.hpp"
#include "settings/settings.hpp"

namespace arena {

inline uintptr_t allocate_one(size_t size) {
  const uintptr_t block = address_of(tested_malloc(size));
  REQUIRE(block != 0);
  return block;
}

inline void free_one(uintptr_t block) { tested_free(pointer_to(block)); }

inline Blocks allocate_many(size_t size, size_t count) {
  Blocks result(count);
  for (uintptr_t& block : result) block = allocate_one(size);
  return result;
}

inline void free_all(const Blocks& all) {
  for (const uintptr_t block : all) free_one(block);
}

// Gets the calling thread a cache, in a design that has them.
inline void grow_up() {
  for (int i = 0; i < 1000 && this_thread.seat.cache == nullptr; ++i) free_one(allocate_one(kLargestSmall));
}

// Whether it came from a heap's own bin, under that heap's lock.
inline bool is_from_a_shared_bin(uintptr_t block) { return Slab::around(block).taker == nullptr; }

// All the free memory that the account shows.
inline size_t kept_in_heaps() { return account.borrowed + account.in_caches + account.loose; }
inline size_t kept_bytes() { return account.waiting + kept_in_heaps(); }

template <typename Work>
void in_a_thread(Work work) {
  std::thread(work).join();
}

// For a process that was booted with a kernel alone.
inline void start_as(const Machine& machine) { Machine{machine.name, 0, machine.environment}.boot(); }

// Enough slow calls that even a thread without a cache reads the clock.
inline void come_by() {
  for (int i = 0; i < 32; ++i) returning::keep_up(this_thread.seat.cache, 0, 0);
}

// The test takes the helper thread's place, and does its work in tick_for().
inline void pretend_helper() {
  returning::helper_state = returning::kTicking;
  returning::decide();
}

inline void tick_for(os::Milliseconds time) {
  for (os::Milliseconds passed = 0; passed < time; passed += returning::tick_length()) {
    fake::advance_clock(returning::tick_length());
    returning::tick();
    while (returning::work()) {
    }
  }
}

}  // namespace arena

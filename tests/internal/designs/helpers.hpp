#pragma once

#include <thread>
#include <vector>

#include "designs/blocks.hpp"
#include "designs/fast_path.hpp"
#include "designs/upkeep.hpp"
#include "internal/support/fake_kernel.hpp"
#include "internal/support/require.hpp"
#include "settings/settings.hpp"

namespace arena {

using Blocks = std::vector<uintptr_t>;

// As malloc and free, but with no clock and no helper thread behind them.
inline Blocks allocate_many(size_t size, size_t count) {
  Blocks result(count);
  for (uintptr_t& block : result) {
    const auto slowly = [&] { return pointer_to(blocks::allocate(size, kBlockAlignment, Fill::kAnything)); };
    block = address_of(fast::allocate(size, slowly));
    REQUIRE(block != 0);
  }
  return result;
}

inline void free_all(const Blocks& all) {
  for (const uintptr_t block : all) fast::free(pointer_to(block), [&] { blocks::free(block); });
}

inline Heap* owner_of(uintptr_t block) { return Slab::around(block).owner; }

template <typename Work>
void in_a_thread(Work work) {
  std::thread(work).join();
}

inline void tick_for(os::Milliseconds time) {
  for (os::Milliseconds passed = 0; passed < time; passed += upkeep::tick_length()) {
    fake::advance_clock(upkeep::tick_length());
    upkeep::tick();
  }
}

}  // namespace arena

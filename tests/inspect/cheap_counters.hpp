// What the figures that take no look promise, whichever interface gives them. `count` gives the live bytes, with or
// without large blocks, and `look` gives them all by a look.
#pragma once

#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <random>

#include "support/threads.hpp"
#include "support/visited.hpp"

namespace support {

// The process is fresh, with one thread and no huge pages. The blocks stay live, and untouched.
template <typename Count, typename Look>
void expect_no_walk(Count count, Look look) {
  for (int block = 0; block < 200'000; ++block) opaque(std::malloc(4 * kKiB));
  const size_t anyway = bytes_visited_by([] {});
  const size_t by_a_look = bytes_visited_by(look);
  ASSERT_GT(by_a_look, anyway + kMiB / 2);
  EXPECT_LT(bytes_visited_by(count), anyway + (by_a_look - anyway) / 4);
}

// Blocks of a sleeper and of this thread are freed, in order and at random. The count may be too high by an eighth of
// each slab, and by one whole slab of a class in each heap.
template <typename Count, typename Look>
void expect_the_stated_error(Count count, Look look) {
  constexpr ptrdiff_t kBytes = 32 * kMiB;
  constexpr ptrdiff_t kLargestSlab = 256 * kKiB;
  constexpr ptrdiff_t kOfTheCounting = kKiB;  // `count` may allocate
  malloc_trim(0);                             // which counts every slab anew
  const size_t in_large_blocks = look() - count();
  for (const size_t size : {256, 4096}) {
    for (const bool is_shuffled : {false, true}) {
      std::deque<void*> blocks(kBytes / size);  // which takes no large block
      const auto middle = blocks.begin() + std::ssize(blocks) / 2;
      const auto allocate = [size](void*& block) { block = std::malloc(size); };
      const Sleeper sleeper([&] { std::for_each(blocks.begin(), middle, allocate); });
      std::for_each(middle, blocks.end(), allocate);
      if (is_shuffled) std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
      for (size_t index = 0; index < blocks.size(); ++index) {
        std::free(blocks[index]);
        if (index % (blocks.size() / 13) != 0) continue;
        const auto error = static_cast<ptrdiff_t>(count() + in_large_blocks - look());
        EXPECT_GE(error, -kOfTheCounting) << size << " at " << index;
        EXPECT_LE(error, kBytes / 8 + 4 * kLargestSlab) << size << " at " << index;
      }
    }
  }
}

}  // namespace support

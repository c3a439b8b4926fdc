// Choosing the allocations that the heap profile records.
//
// Think of the bytes that a thread allocates as a line, with points on it that are `rate` bytes apart on average. A
// block is sampled if a point falls in it, and stands for `rate` bytes for each such point. Since the line starts at a
// random place among the points, a block of n bytes holds n / rate of them on average, whatever the program does. So
// the estimates have no bias.
//
// Gaps that are exponential would give that too, but k samples would then be off by 1 / sqrt(k): 9% for a leak of
// 64 MiB. Here the gaps vary just enough not to fall in step with the program, and sizes are spread over several
// lines. A leak that has its line to itself is then off by 1%, and one that shares it by no more than before.
#pragma once

#include <array>

#include "base/bits.hpp"

namespace arena::profile {

inline constexpr unsigned kLineBits = 4;

// For each line, the bytes up to and with the next point. 0 until the line is started.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::array<size_t, bit(kLineBits)> countdowns{};

inline size_t& countdown_for(size_t size) {
  return countdowns[(static_cast<uint32_t>(size) * 0x61c88647U) >> (32 - kLineBits)];
}

// Moves along the line and is true, if no point falls in the next `size` bytes. Nearly every allocation ends here.
inline bool passes_unsampled(size_t size) {
  size_t& countdown = countdown_for(size);
  if (countdown <= size) [[unlikely]] {
    return false;
  }
  countdown -= size;
  return true;
}

// Undoes that, for an allocation that will be counted again.
inline void take_back(size_t size) { countdown_for(size) += size; }

// Counts an allocation. The result is the bytes that it stands for as a sample, or 0 if it is none.
uint64_t weigh(size_t size);

// A sampled block has a span to itself, which a small one mostly wastes. weigh() has to know how many of those live.
void note_small_samples(int change);

void seed_sampler();

}  // namespace arena::profile

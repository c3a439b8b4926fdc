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

// The calling thread's. All zero is a fresh start.
struct Lines {
  std::array<size_t, bit(kLineBits)> countdowns;  // the bytes up to and with the next point; 0 until a line is started
  size_t rate;                                    // by which their points were drawn
  uint64_t cut_runs;                              // a bit for each small class; see runs.hpp
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Lines lines{};

inline size_t& countdown_for(size_t size) {
  return lines.countdowns[(static_cast<uint32_t>(size) * 0x61c88647U) >> (32 - kLineBits)];
}

// Moves along the line and is true, if no point falls in the next `count` blocks. That is nearly always so.
inline bool passes_unsampled(size_t size, size_t count = 1) {
  size_t& countdown = countdown_for(size);
  if (countdown <= size * count) [[unlikely]] {
    return false;
  }
  countdown -= size * count;
  return true;
}

// Counts an allocation. The result is the bytes that it stands for as a sample, or 0 if it is none.
uint64_t weigh(size_t size);

// Counts up to `count` blocks of a small class, and stops after the first with a point. None if a block could hold two.
struct Stretch {
  size_t unsampled = 0;
  bool ends_at_point = false;
};
Stretch count_to_point(size_t block_bytes, size_t count);

// What the block with that point stands for, if the program asks for `size` of its bytes.
uint64_t weigh_at_point(size_t size, size_t block_bytes);

// A sample's entry may be larger than a small block, so weigh() has to know how many of those live.
void note_small_samples(int change);

void seed_sampler(uint64_t seed);

}  // namespace arena::profile

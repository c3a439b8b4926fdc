// Allocating, touching and checking blocks in ways that the compiler cannot remove.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace workload {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

// A write at this stride reaches every page, whatever the page size.
inline constexpr std::size_t kSmallestPage = 4 * kKiB;

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char* cause) {
  static_cast<void>(std::fprintf(stderr, "%s\n", cause));
  std::_Exit(EXIT_FAILURE);
}

inline void check(bool holds, const char* cause) {
  if (!holds) fail(cause);
}

inline void check_contents(bool intact) { check(intact, "a block does not hold what was written to it"); }

// Makes the compiler assume that `block` and its contents are used. It costs no instruction.
inline void escape(const void* block) { asm volatile("" : : "r"(block) : "memory"); }

template <class T = unsigned char>
T* allocate(std::size_t bytes) {
  void* block = std::malloc(bytes);
  check(block != nullptr, "out of memory");
  escape(block);
  return static_cast<T*>(block);
}

// Writes `mark` to every page of the `bytes` at `start`, the first and the last byte included.
inline void touch(unsigned char* start, std::size_t bytes, unsigned char mark) {
  for (std::size_t offset = 0; offset < bytes; offset += kSmallestPage) start[offset] = mark;
  start[bytes - 1] = mark;
}

inline void check_ends(const unsigned char* start, std::size_t bytes, unsigned char mark) {
  check_contents(start[0] == mark && start[bytes - 1] == mark);
}

// A 64-bit linear congruential generator with Knuth's constants. <random>'s distributions cost as much as a malloc.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed * kMultiplier + kIncrement) {}

  // Uniform in [0, bound), for a bound of up to 2^32. It uses the high bits, the good ones.
  std::size_t below(std::size_t bound) {
    state_ = state_ * kMultiplier + kIncrement;
    return (state_ >> 32U) * bound >> 32U;
  }

 private:
  static constexpr std::uint64_t kMultiplier = 6364136223846793005U;
  static constexpr std::uint64_t kIncrement = 1442695040888963407U;
  std::uint64_t state_;
};

}  // namespace workload

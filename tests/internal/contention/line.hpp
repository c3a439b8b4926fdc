// Who has touched a cache line lately, and what that makes of a write to it.
#pragma once

#include <cstdint>

namespace contention {

using ThreadId = uint16_t;  // 0 is nobody

struct alignas(uint64_t) Line {
  // After this many writes with no touch by another thread, a line is its writer's alone again. Else one look by the
  // helper thread would make a heap's lines shared for good.
  static constexpr uint16_t kWritesToOwn = 1024;

  // The last three threads to touch it.
  ThreadId last = 0;
  ThreadId second = 0;
  ThreadId third = 0;
  uint16_t writes = 0;  // by `last`, since another thread's touch

  [[nodiscard]] constexpr Line read_by(ThreadId thread) const {
    return thread == last ? *this : Line{thread, last, thread == second ? third : second, 0};
  }

  [[nodiscard]] constexpr Line written_by(ThreadId thread) const {
    Line line = read_by(thread);
    return ++line.writes > kWritesToOwn ? Line{thread, 0, 0, 0} : line;
  }

  // Whether the write that led to this state had to take the line from another thread's cache.
  [[nodiscard]] constexpr bool has_moved() const { return writes == 1 && second != 0; }
};

static_assert(!Line{}.written_by(1).written_by(1).has_moved());
static_assert(Line{}.written_by(1).read_by(2).written_by(1).has_moved());
static_assert(!Line{}.read_by(2).written_by(1).written_by(1).has_moved());
static_assert(Line{}.read_by(1).read_by(2).read_by(1).third == 0);
static_assert(Line{}.read_by(1).read_by(2).read_by(3).third == 1);
static_assert(Line{1, 2, 3, Line::kWritesToOwn}.written_by(1).second == 0);

}  // namespace contention

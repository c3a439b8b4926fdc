// Counting one thread's calls, and failing one of them, for a program's tests.
#pragma once

#include <utility>

#include "include/arena.h"

namespace arena::watch {

[[gnu::tls_model("initial-exec")]] inline constinit thread_local arena_watch* innermost = nullptr;

inline bool is_on() { return __builtin_expect(static_cast<long>(innermost != nullptr), 0) != 0; }

// Hides the allocator's own calls from the watches.
class [[nodiscard]] Pause {
 public:
  Pause() = default;
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { innermost = paused_; }

 private:
  arena_watch* paused_ = std::exchange(innermost, nullptr);
};

// Whether the allocation that is about to be made is one that a watch wants to fail.
bool must_fail();

void note_allocation(size_t bytes);
void note_free(size_t bytes);

}  // namespace arena::watch

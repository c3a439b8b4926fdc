// Google Test helpers, for a test program that is linked to arena. Each watches the calling thread, from its
// construction to the end of its scope:
//
//   TEST(Parser, LeaksNothing) {
//     arena::ExpectNoLeaks guard;
//     parse("1 + 2");
//   }
#pragma once

#include <arena.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>

namespace arena {
inline namespace v1 {

namespace detail {

// Under a sanitizer or another preloaded allocator arena sees no call, and every expectation would be met.
inline bool arena_serves_malloc() {
  arena_watch watch{};
  arena_watch_begin(&watch);
  void* volatile block = std::malloc(1);
  std::free(block);
  arena_watch_end(&watch);
  return watch.allocations == 1;
}

class ScopedWatch {
 public:
  ScopedWatch(const ScopedWatch&) = delete;
  ScopedWatch& operator=(const ScopedWatch&) = delete;

 protected:
  ScopedWatch(const char* file, int line, std::uint64_t fail_at = 0) : file_(file), line_(line) {
    static const bool served = arena_serves_malloc();  // once, so that no enclosing helper counts the probe
    if (!served) report(testing::Message() << "arena is not this program's malloc, so it cannot watch allocations");
    watch_.fail_at = fail_at;
    arena_watch_begin(&watch_);
  }
  ~ScopedWatch() = default;

  const arena_watch& counts() const { return watch_; }
  void stop() { arena_watch_end(&watch_); }
  void report(const testing::Message& message) const { ADD_FAILURE_AT(file_, line_) << message; }

 private:
  const char* file_;
  int line_;
  arena_watch watch_{};
};

}  // namespace detail

// Fails the test if the scope allocates more blocks, or more bytes, than it frees.
class ExpectNoLeaks : detail::ScopedWatch {
 public:
  explicit ExpectNoLeaks(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : ScopedWatch(file, line) {}
  ~ExpectNoLeaks() {
    stop();
    const arena_watch& seen = counts();
    if (seen.allocations <= seen.frees && seen.allocated_bytes <= seen.freed_bytes) return;
    report(testing::Message() << "The scope leaked: it allocated " << seen.allocations << " blocks ("
                              << seen.allocated_bytes << " bytes) and freed " << seen.frees << " (" << seen.freed_bytes
                              << " bytes)");
  }
};

// Fails the test if the scope allocates more than `limit` times.
class ExpectAllocationsAtMost : detail::ScopedWatch {
 public:
  explicit ExpectAllocationsAtMost(std::uint64_t limit, const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE())
      : ScopedWatch(file, line), limit_(limit) {}
  ~ExpectAllocationsAtMost() {
    stop();
    if (counts().allocations <= limit_) return;
    report(testing::Message() << "The scope allocated " << counts().allocations << " times; the limit is " << limit_);
  }

 private:
  std::uint64_t limit_;
};

// Fails the test if the scope allocates.
class ExpectNoAllocations : ExpectAllocationsAtMost {
 public:
  explicit ExpectNoAllocations(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : ExpectAllocationsAtMost(0, file, line) {}
};

// Makes the scope's `nth` allocation, counted from 1, fail as if memory had run out.
class FailAllocation : detail::ScopedWatch {
 public:
  explicit FailAllocation(std::uint64_t nth, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : ScopedWatch(file, line, nth) {
    if (nth == 0) report(testing::Message() << "FailAllocation counts from 1, so 0 would fail nothing");
  }
  ~FailAllocation() { stop(); }

  // Whether that allocation has come. A loop over `nth` has tried them all once this stays false.
  bool happened() const { return counts().failures != 0; }
};

}  // namespace v1
}  // namespace arena

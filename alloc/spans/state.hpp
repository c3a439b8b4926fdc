// What the files of the spans layer share.
#pragma once

#include "spans/free_spans.hpp"
#include "spans/huge_pages.hpp"
#include "spans/reserve.hpp"
#include "spans/spans.hpp"

namespace arena::spans {

// Lower, a program that frees and allocates a few MiB would start by paying system calls for it.
inline constexpr size_t kReserveFloor = 4 * kMiB;

// `lock` guards the rest. The atomics are relaxed, and atomic only so that totals() can read them without it.
struct alignas(kCacheLine) State {
  os::Lock<os::Rank::kSpans> lock;
  Atomic<size_t> mapped_bytes{0};
  Atomic<size_t> returned_bytes{0};
  size_t growing_threads = 0;
  os::Milliseconds last_freed_at = 0;
  Reserve<kReserveFloor> reserve;
  HugePages huge_for_small_blocks;
  HugePages huge_for_large_blocks;
  FreeSpans free;

  [[nodiscard]] size_t used_bytes() const { return mapped_bytes.load(kRelaxed) - free.bytes(); }
};

inline constinit State state;

// The rest are called with the lock held. Those that return memory drop it during their system calls.

template <typename Call>
auto without_lock(Call call) {
  state.lock.unlock();
  const auto result = call();
  state.lock.lock();
  return result;
}

// Makes a span free whose pages were in use.
void insert_used(Span& span);

// Returns free pages until at most `keep` bytes of them are resident.
size_t return_down_to(size_t keep);

// Returns what passes the reserve, unless a helper thread will.
void enforce_reserve();

}  // namespace arena::spans

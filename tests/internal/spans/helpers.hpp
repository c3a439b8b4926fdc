#pragma once

#include <cstring>

#include "internal/support/require.hpp"
#include "spans/limits.hpp"
#include "spans/spans.hpp"

namespace arena {

inline spans::Request request_for(size_t bytes, size_t shard = 0) {
  return {.bytes = bytes, .shard = shard, .block_bytes = bytes};
}

inline Span& take_span(size_t bytes, size_t shard = 0) {
  Span* span = spans::take(request_for(bytes, shard)).span;
  REQUIRE(span != nullptr);
  return *span;
}

inline void touch(Range range) { std::memset(pointer_to(range.start), 1, range.bytes); }

inline Span& take_and_touch(size_t bytes) {
  Span& span = take_span(bytes);
  touch(span.range);
  return span;
}

// The result is where the span was.
inline Range give_span(Span& span) {
  const Range range = span.range;
  spans::give(span);
  return range;
}

// The result is how many bytes stopped waiting.
inline size_t release_spans(Age age = Age::kAny, size_t keep = 0) {
  Budget budget = Budget::endless();
  return spans::release(age, keep, 0, budget);
}

}  // namespace arena

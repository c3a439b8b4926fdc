#pragma once

#include <cstring>

#include "internal/support/require.hpp"
#include "spans/spans.hpp"

namespace arena {

inline Span& take_span(size_t bytes) {
  Span* span = spans::take({.bytes = bytes, .kind = SpanKind::kLarge}).span;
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

}  // namespace arena

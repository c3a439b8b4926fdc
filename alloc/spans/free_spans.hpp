// The free spans: finding one, splitting it, and merging a span with its neighbours. It makes no system call of its
// own, and its user locks it.
#pragma once

#include "spans/span_bins.hpp"
#include "spans/span_records.hpp"

namespace arena {

class FreeSpans {
 public:
  // A record for `range`, or null if memory ran out.
  Span* new_span(Range range, SpanKind kind);
  void drop_span(Span& span);

  // Makes the span free, merged with its free neighbours. The marks of its granules are set already.
  Span& insert(Span& span);

  // Takes `part` out of the free span `from`, as a span of the given kind. Null if memory for records ran out.
  Span* cut(Span& from, Range part, SpanKind kind);

  // Notes that the pages of `span`, which may be null, are resident where they lie in `range`.
  void mark_resident(Span* span, Range range);

  // A warm span has granules that may be resident, and so is used before a cold one.
  [[nodiscard]] const SpanBins& warm() const { return warm_; }
  [[nodiscard]] const SpanBins& cold() const { return cold_; }

  // Of all spans, not only the free ones.
  [[nodiscard]] const SpanRecords& records() const { return records_; }

  // The free span that starts or ends exactly there, or null.
  static Span* starting_at(uintptr_t address);
  static Span* ending_at(uintptr_t address);

  // Both may be read without the lock, as hints.
  [[nodiscard]] size_t bytes() const { return bytes_.load(kRelaxed); }
  [[nodiscard]] size_t resident_bytes() const { return resident_bytes_.load(kRelaxed); }

 private:
  void link(Span& span, Range range, size_t resident);
  size_t unlink(Span& span);
  SpanBins& bins_of(const Span& span) { return span.resident_granules != 0 ? warm_ : cold_; }

  SpanRecords records_;
  Atomic<size_t> bytes_{0};
  Atomic<size_t> resident_bytes_{0};
  SpanBins warm_;
  SpanBins cold_;
};

}  // namespace arena

// A shard's free spans: finding one, splitting it, and merging a span with its neighbours. It makes no system call, and
// its user locks it.
#pragma once

#include "spans/span_lists.hpp"
#include "spans/span_records.hpp"

namespace arena {

// What a free span keeps in its record. A warm one has granules that may be resident, and is used before a cold one.
struct FreeSpan {
  FreeSpan* previous;  // among the warm ones, by their last use
  FreeSpan* next;
  size_t resident_bytes;

  static FreeSpan& of(Span& span) { return *std::launder(reinterpret_cast<FreeSpan*>(span.use.data())); }
};

class FreeSpans {
 public:
  // Where a span joins the warm ones, of which the oldest go back to the kernel first.
  enum class Turn : uint8_t { kNewest, kOldest };

  // A cut takes up to so many spare records.
  static constexpr size_t kRecordsToCut = 2;

  // Makes the span free, merged with its free neighbours in this shard. The bits of its granules are set already.
  Span& insert(SpanRecords& records, Span& span, Turn turn = Turn::kNewest);

  // Shrinks the free span to `part` and takes it in hand. The rest stays free.
  void cut(SpanRecords& records, Span& from, Range part, Turn turn = Turn::kNewest);

  // Notes that the pages of `span`, which may be null, are resident where they lie in `range`.
  void mark_resident(Span* span, Range range);

  [[nodiscard]] const SpanLists& warm() const { return warm_; }
  [[nodiscard]] const SpanLists& cold() const { return cold_; }
  [[nodiscard]] Span* oldest() const { return by_use_.empty() ? nullptr : &Span::around(by_use_.front()); }

  // The free span of the same shard that starts where `span` ends, or ends where it starts. Else null.
  static Span* after(const Span& span);
  static Span* before(const Span& span);

  [[nodiscard]] size_t bytes() const { return bytes_; }
  [[nodiscard]] size_t resident_bytes() const { return resident_bytes_; }

  // May be read without the lock.
  [[nodiscard]] size_t count() const { return count_; }

 private:
  void link(Span& span, size_t resident, Turn turn);
  size_t unlink(Span& span);

  Relaxed<size_t> count_;
  size_t bytes_ = 0;
  size_t resident_bytes_ = 0;
  List<FreeSpan> by_use_;
  SpanLists warm_;
  SpanLists cold_;
};

}  // namespace arena

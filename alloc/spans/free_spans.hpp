// A shard's free spans: finding one, cutting from it, and merging a span with its neighbours. No step depends on a
// span's size. It makes no system call, and its user locks it.
#pragma once

#include "spans/span_lists.hpp"
#include "spans/span_records.hpp"

namespace arena {

// What a free span's pages are. Only neighbours of the same warmth merge.
enum class Warmth : uint8_t {
  kCold,      // zero, and not resident
  kWarm,      // used before, and taken to be resident
  kHugeRest,  // zero, but resident as part of a huge page; only for spans that will be filled
};

// What a free span keeps in its record.
struct FreeSpan {
  FreeSpan* previous;  // among those that are not cold, by their last use
  FreeSpan* next;
  Warmth warmth;
  bool is_growing_room;  // it follows a block that realloc is growing

  static FreeSpan& of(Span& span) { return *std::launder(reinterpret_cast<FreeSpan*>(span.use.data())); }
};

class FreeSpans {
 public:
  // Where a span joins the resident ones, of which the oldest go back to the kernel first.
  enum class Turn : uint8_t { kNewest, kOldest };

  // A cut takes up to so many spare records.
  static constexpr size_t kRecordsToCut = 2;

  // What a cut has taken.
  struct Cut {
    Range written;              // from its first warm byte to its last
    size_t resident_bytes = 0;  // that were not cold
    Range cold;                 // its longest cold stretch
  };

  // Makes the span free, merged with its like neighbours in this shard.
  void insert(SpanRecords& records, Span& span, Warmth warmth, Turn turn = Turn::kNewest);

  // Takes `part` in hand, in the record `from`. It starts in that free span, and may go on through the following ones.
  Cut cut(SpanRecords& records, Span& from, Range part, Turn turn = Turn::kNewest);

  [[nodiscard]] const SpanLists& of(Warmth warmth) const { return lists_[static_cast<size_t>(warmth)]; }
  [[nodiscard]] Span* oldest() const { return by_use_.empty() ? nullptr : &Span::around(by_use_.front()); }

  // The free span of the same shard that starts where `span` ends, or ends where it starts. Else null.
  static Span* after(const Span& span);
  static Span* before(const Span& span);

  // The free bytes from the start of the free span `first` on, counted until they are `enough`, and over a few spans at
  // most, which bounds the time.
  static size_t bytes_from(const Span* first, size_t enough);

  [[nodiscard]] size_t cold_bytes() const { return cold_bytes_; }
  [[nodiscard]] size_t resident_bytes() const { return resident_bytes_; }

  // May be read without the lock.
  [[nodiscard]] size_t count() const { return count_; }

 private:
  void link(Span& span, Warmth warmth, Turn turn, bool is_growing_room);
  void unlink(Span& span);

  Relaxed<size_t> count_;
  size_t cold_bytes_ = 0;
  size_t resident_bytes_ = 0;
  List<FreeSpan> by_use_;
  std::array<SpanLists, 3> lists_;
};

}  // namespace arena

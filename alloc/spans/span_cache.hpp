// Spans that a heap has finished with and keeps, sorted by size, so that one that comes and goes takes no lock.
//
// It starts with no room. Room is borrowed from the account, and doubles each time that a span was turned away and then
// one was missing, so only a heap that works in cycles gets much. Whoever holds the heap holds the cache.
#pragma once

#include <utility>

#include "base/list.hpp"
#include "spans/spans.hpp"

namespace arena {

template <size_t kMostGranules>
class SpanCache {
 public:
  // The newest of exactly that size, or null.
  [[nodiscard]] Span* newest(size_t granules) const { return lists_[granules].front(); }

  void remove(Span& span) {
    lists_[span.granules()].remove(span);
    bytes_ -= span.range.bytes;
    least_bytes_ = std::min(least_bytes_, bytes_);
  }

  // False if there is no room.
  bool add(Span& span) {
    if (bytes_ + span.range.bytes > room_ && !make_room(span.range.bytes)) return false;
    lists_[span.granules()].push_front(span);
    bytes_ += span.range.bytes;
    most_bytes_ = std::max(most_bytes_, bytes_);
    return true;
  }

  // A span had to be taken from a shard.
  void note_miss() {
    has_missed_ = true;
    if (std::exchange(has_refused_, false)) grow();
  }

  // Keeps only the room that was needed since the last call, or none.
  void shrink(Age age) {
    const size_t needed = age == Age::kAny ? 0 : std::min(room_, most_bytes_ - least_bytes_);
    account.borrowed.subtract(room_ - needed);
    room_ = needed;
    most_bytes_ = least_bytes_ = bytes_;
    has_refused_ = false;
  }

  // Calls `evict(span)` for old spans, until at most `keep` bytes are left. False if the budget ran out first.
  template <typename Evict>
  bool release(size_t keep, Budget& budget, Evict evict) {
    for (; bytes_ > keep && !budget.is_spent(); turn_ = (turn_ + 1) % lists_.size()) {
      Span* span = lists_[turn_].back();
      if (span == nullptr) continue;
      remove(*span);
      evict(*span);
      budget.spend(price::kSpan);
    }
    return bytes_ <= keep;
  }

  // What may stay when the heap has taken so many bytes of new pages. More than those go, since not all will merge, and
  // many more from a hoard, or the heap would grow by a third of it.
  [[nodiscard]] size_t left_after(size_t new_bytes) const {
    return subtract_or_zero(bytes_, (hoards_ ? 16 : 2) * new_bytes);
  }

  // The heap takes new pages for another use, whose cache may need the room.
  void give_way(size_t new_bytes) {
    const size_t bytes = std::min(room_, 2 * new_bytes);
    account.borrowed.subtract(bytes);
    room_ -= bytes;
  }

  // Takes every span from now on, as far as the account lends.
  void hoard() { hoards_ = true; }

  [[nodiscard]] size_t bytes() const { return bytes_; }
  [[nodiscard]] size_t room() const { return room_; }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const List<Span>& list : lists_) list.for_each(visit);
  }

 private:
  // More at first would spare a few trips to the shard, and keep more from other threads.
  static constexpr size_t kFirstRoom = 256 * kKiB;

  void grow() { room_ += borrow(std::max(room_, kFirstRoom)); }

  bool make_room(size_t bytes) {
    if (has_missed_ && (room_ < kFirstRoom || hoards_)) grow();
    has_refused_ = has_refused_ || bytes_ + bytes > room_;
    return bytes_ + bytes <= room_;
  }

  size_t bytes_ = 0;
  size_t room_ = 0;
  size_t least_bytes_ = 0;
  size_t most_bytes_ = 0;
  size_t turn_ = 0;
  bool has_missed_ = false;  // ever: a heap that is only freed into keeps nothing
  bool has_refused_ = false;
  bool hoards_ = false;
  std::array<List<Span>, kMostGranules + 1> lists_{};
};

}  // namespace arena

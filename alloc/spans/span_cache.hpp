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
  // The newest of exactly that size, or null. Longer ones count as kMostGranules.
  [[nodiscard]] Span* newest(size_t granules) const { return lists_[granules].front(); }

  void remove(Span& span) {
    lists_[std::min(span.granules(), kMostGranules)].remove(span);
    bytes_ -= span.range.bytes;
    least_bytes_ = std::min(least_bytes_, bytes_);
  }

  // False if there is no room.
  bool add(Span& span) {
    if (bytes_ + span.range.bytes > room_ && !make_room(span.range.bytes)) return false;
    lists_[std::min(span.granules(), kMostGranules)].push_front(span);
    bytes_ += span.range.bytes;
    most_bytes_ = std::max(most_bytes_, bytes_);
    return true;
  }

  // A span had to be taken from a shard.
  void note_miss() {
    has_missed_ = true;
    if (refused_ != 0) grow();
  }

  // Keeps only the room that was needed since the last call, or none.
  void shrink(Age age) {
    const size_t needed = age == Age::kAny ? 0 : std::min(room_, most_bytes_ - least_bytes_);
    account.borrowed.subtract(room_ - needed);
    room_ = needed;
    most_bytes_ = least_bytes_ = bytes_;
    refused_ = 0;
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

  void grow() { room_ += account.borrowed.add_up_to(std::max({room_, kFirstRoom, std::exchange(refused_, 0)})); }

  bool make_room(size_t bytes) {
    if (has_missed_ && (room_ < kFirstRoom || hoards_)) grow();
    if (bytes_ + bytes > room_) refused_ = bytes;
    return bytes_ + bytes <= room_;
  }

  size_t bytes_ = 0;
  size_t room_ = 0;
  size_t least_bytes_ = 0;
  size_t most_bytes_ = 0;
  size_t turn_ = 0;
  size_t refused_ = 0;       // the last span that found no room
  bool has_missed_ = false;  // ever: a heap that is only freed into keeps nothing
  bool hoards_ = false;
  std::array<List<Span>, kMostGranules + 1> lists_{};
};

}  // namespace arena

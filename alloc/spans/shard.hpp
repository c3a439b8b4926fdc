// The spans are split over shards, each with a lock of its own. A thread takes new pages from one shard, so that they
// stay near it. A span always returns to the shard that it came from, whoever took it.
#pragma once

#include "os/lock.hpp"
#include "spans/account.hpp"
#include "spans/free_spans.hpp"
#include "spans/spans.hpp"

namespace arena::spans {

// `lock` guards the rest. Those that are Relaxed are also read without it, as hints.
struct alignas(kCacheLine) Shard {
  os::Lock<os::Rank::kShard> lock;
  Relaxed<size_t> waiting;  // this shard's part of `account.waiting`
  Relaxed<size_t> stale;    // the part of that which has served nobody for Age::kStale
  size_t mapped = 0;
  bool has_begun = false;  // to map

  // The least that waited during each of the last ticks, the present one first.
  std::array<size_t, static_cast<size_t>(Age::kStale)> least_waiting{};

  // For release_records(): the page that its search looks at next, and the spare records that the last one had to
  // leave.
  SpanRecords::Page* searched = nullptr;
  Relaxed<size_t> scattered_records;

  SpanRecords records;
  FreeSpans free;

  [[nodiscard]] size_t index() const;

  // Has records ready for one cut and one new span. It may let go of the lock. False if memory ran out.
  bool stock_records() { return has_records() || add_records(); }
  [[nodiscard]] bool has_records() const { return records.spare_count() > FreeSpans::kRecordsToCut; }

  // Brings the account up to date, after a change to the free spans.
  void report() {
    const size_t now = free.resident_bytes();
    account.waiting.add(now - waiting);
    waiting = now;
    least_waiting[0] = std::min(least_waiting[0], now);
    if (stale > now) stale = now;
  }

  // Makes a span free whose pages were in use.
  void insert_used(Span& span);

  // Takes a span in hand out of the heap, when it is no longer mapped.
  void drop(Span& span) {
    mapped -= span.range.bytes;
    account.mapped.subtract(span.range.bytes);
    records.give(span);
  }

  // After `hole` has left the heap. It may let go of the lock.
  void unmap_islands_beside(Range hole);

 private:
  bool add_records();
};

inline constinit std::array<Shard, kShards> shards{};

// Shards are taken into use in their order, and those beyond this number are never touched.
inline constinit Sum shards_in_use;

inline size_t Shard::index() const { return static_cast<size_t>(this - shards.data()); }

template <typename Visit>
void for_each_shard(Visit visit) {
  for (size_t index = 0, count = shards_in_use; index < count; ++index) visit(shards[index]);
}

}  // namespace arena::spans

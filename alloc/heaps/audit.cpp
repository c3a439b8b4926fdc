// It walks the spans' records, which stay where they are, and not the heaps' lists, which change under it.
#include "heaps/audit.hpp"

#include "heaps/heap.hpp"
#include "spans/shard.hpp"

namespace arena::audit {
namespace {

constinit Relaxed<bool> is_requested;

// What is left of the audit in progress: the rest of one shard's records, and the shards below it.
constinit Relaxed<SpanRecords::Page*> page;
constinit Relaxed<size_t> shards_left;

void audit_page(Budget& budget) {
  SpanRecords::Page& records = *page;
  for (Span& span : records.spans) {
    Slab& slab = Slab::of(span);
    Heap::try_with_heap_of(slab, [&](Heap& heap) {
      heap.file(slab);
      budget.spend(price::kSpan);
    });
  }
  budget.spend(price::kSpan);
  page = records.older;
}

}  // namespace

void request() {
  if (!is_requested) is_requested = true;
}

bool is_pending() { return is_requested || page != nullptr || shards_left != 0; }

// One that is asked for meanwhile is left to the next call.
bool advance(Budget& budget) {
  if (page == nullptr && shards_left == 0 && is_requested) {
    is_requested = false;
    shards_left = spans::shards_in_use;
  }
  while (page != nullptr || shards_left != 0) {
    if (budget.is_spent()) return false;
    if (page != nullptr) {
      audit_page(budget);
    } else {
      shards_left -= 1;
      spans::Shard& shard = spans::shards[shards_left];
      const os::Guard guard(shard.lock);
      page = shard.records.newest_page();
    }
  }
  return true;
}

void start_anew() {
  page = nullptr;
  shards_left = 0;
  request();
}

}  // namespace arena::audit

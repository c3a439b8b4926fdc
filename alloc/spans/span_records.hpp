// A shard's records of spans. They are made a page at a time, so that statistics can find them all. Its user locks it.
#pragma once

#include <new>
#include <utility>

#include "spans/bookkeeping.hpp"
#include "spans/span.hpp"

namespace arena {

class SpanRecords {
 public:
  static constexpr size_t kPerPage = (kPageUnit - kCacheLine) / sizeof(Span);

  struct Page {
    Page* older = nullptr;
    std::array<Span, kPerPage> spans;
  };

  // Needs no lock. Null if memory ran out.
  static Page* make_page(size_t shard) {
    void* memory = bookkeeping::allocate(sizeof(Page));
    if (memory == nullptr) return nullptr;
    auto* page = new (memory) Page;
    for (Span& span : page->spans) span.shard = static_cast<uint8_t>(shard);
    return page;
  }

  void add(Page& page) {
    page.older = newest_;
    light_fence();  // the child of a fork may rely on this list, whenever it was made
    newest_ = &page;
    for (size_t i = kPerPage; i-- > 0;) give(page.spans[i]);
  }

  [[nodiscard]] size_t spare_count() const { return spare_count_; }

  // There is a spare one.
  Span& take(Range range) {
    Span& span = *std::exchange(spare_, spare_->next);
    --spare_count_;
    span.range = range;
    span.kind.store(SpanKind::kInHand, kRelaxed);
    return span;
  }

  void give(Span& span) {
    span.kind.store(SpanKind::kUnused, kRelaxed);
    span.next = std::exchange(spare_, &span);
    ++spare_count_;
  }

  [[nodiscard]] Page* newest_page() const { return newest_; }

  void forget_spares() { spare_ = nullptr, spare_count_ = 0; }

 private:
  Span* spare_ = nullptr;
  size_t spare_count_ = 0;
  Page* newest_ = nullptr;
};

}  // namespace arena

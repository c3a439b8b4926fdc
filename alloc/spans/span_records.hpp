// The records of spans. They are made a page at a time, so that statistics can find them all. Its user locks it.
#pragma once

#include <utility>

#include "spans/bookkeeping.hpp"
#include "spans/span.hpp"

namespace arena {

class SpanRecords {
 public:
  static constexpr size_t kPerPage = (4 * kKiB - kCacheLine) / sizeof(Span);

  // Zero bytes are an empty one.
  struct Page {
    const Page* older;
    size_t count;
    std::array<Span, kPerPage> spans;
  };

  // Null if memory ran out.
  Span* take() {
    if (Span* reused = spare_) {
      spare_ = reused->next;
      return reused;
    }
    if (newest_ == nullptr || newest_->count == kPerPage) {
      auto* page = static_cast<Page*>(bookkeeping::allocate(sizeof(Page)));
      if (page == nullptr) return nullptr;
      page->older = std::exchange(newest_, page);
    }
    return new (&newest_->spans[newest_->count++]) Span;
  }

  // The record keeps its contents but for `next`.
  void give(Span& span) { span.next = std::exchange(spare_, &span); }

  [[nodiscard]] const Page* newest_page() const { return newest_; }

 private:
  Span* spare_ = nullptr;
  Page* newest_ = nullptr;
};

}  // namespace arena

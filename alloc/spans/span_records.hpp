// A shard's records of spans. They are made a page at a time, so that statistics can find them all. Its user locks it.
//
// A page is either stocked, with each of its records in use or on the list of spare ones, or absent: new, or returned
// to the kernel. An absent page stays mapped, and its zero bytes read as unused records.
#pragma once

#include <new>
#include <span>
#include <utility>

#include "base/list.hpp"
#include "os/memory.hpp"
#include "spans/bookkeeping.hpp"
#include "spans/span.hpp"

namespace arena {

class SpanRecords {
 public:
  static constexpr size_t kPerPage = kPageUnit / sizeof(Span);
  using Spans = std::array<Span, kPerPage>;

  struct Page {
    std::span<Span, kPerPage> spans;
    Page* older = nullptr;
    Page* next_absent = nullptr;
    bool is_stocked = false;  // its records are in use or spare
  };

  // Needs no lock. Null if memory ran out. Its page fault is taken now.
  static Page* make_page() {
    const bool is_whole_page = os::page_size() == sizeof(Spans);
    void* spans = is_whole_page ? pointer_to(bookkeeping::allocate_page()) : bookkeeping::allocate(sizeof(Spans));
    void* page = spans == nullptr ? nullptr : bookkeeping::allocate(sizeof(Page));
    return page == nullptr ? nullptr : new (page) Page{*new (spans) Spans};
  }

  void add(Page& page) {
    page.older = newest_;
    light_fence();  // the child of a fork may rely on this list, whenever it was made
    newest_ = &page;
    add_absent(page);
  }

  // Stocks an absent page. False if there is none.
  bool stock_absent(size_t shard) {
    if (absent_ == nullptr) return false;
    Page& page = *std::exchange(absent_, absent_->next_absent);
    page.is_stocked = true;
    for (size_t i = kPerPage; i-- > 0;) {
      page.spans[i].shard = static_cast<uint8_t>(shard);
      give(page.spans[i]);
    }
    return true;
  }

  // Takes the page's records out of stock if all are spare. Once the kernel has the page, add_absent() follows.
  bool unstock(Page& page) {
    const auto is_spare = [](const Span& span) { return span.is(SpanKind::kUnused); };
    if (!page.is_stocked || !std::ranges::all_of(page.spans, is_spare)) return false;
    for (Span& span : page.spans) spare_.remove(span);
    spare_count_ -= kPerPage;
    page.is_stocked = false;
    return true;
  }

  void add_absent(Page& page) { page.next_absent = std::exchange(absent_, &page); }

  // May be read without the lock.
  [[nodiscard]] size_t spare_count() const { return spare_count_; }

  // There is a spare one.
  Span& take(Range range) {
    Span& span = *spare_.front();
    spare_.remove(span);
    spare_count_ -= 1;
    span.range = range;
    span.kind.store(SpanKind::kInHand, kRelaxed);
    return span;
  }

  void give(Span& span) {
    span.kind.store(SpanKind::kUnused, kRelaxed);
    spare_.push_front(span);
    spare_count_ += 1;
  }

  [[nodiscard]] Page* newest_page() const { return newest_; }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (Page* page = newest_; page != nullptr; page = page->older) std::ranges::for_each(page->spans, visit);
  }

  // In the child of a fork that has torn the lists. The free spans are lost, and so are the spare records.
  void forget_all_but_the_used() {
    for_each([](Span& span) {
      if (span.is(SpanKind::kFree) || span.is(SpanKind::kUnused)) span.kind.store(SpanKind::kInHand, kRelaxed);
      span.free_in = 0;
    });
    spare_ = {};
    spare_count_ = 0;
    absent_ = nullptr;
  }

 private:
  List<Span> spare_;
  Relaxed<size_t> spare_count_;
  Page* newest_ = nullptr;
  Page* absent_ = nullptr;
};

}  // namespace arena

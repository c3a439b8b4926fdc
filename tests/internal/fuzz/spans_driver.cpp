// Spans and large blocks are taken, resized and given back while memory returns to the kernel in every way.
#include "internal/fuzz/drivers.hpp"
#include "internal/support/ledger.hpp"
#include "spans/large.hpp"
#include "spans/page_map.hpp"
#include "spans/spans.hpp"

namespace arena::fuzz {
namespace {

Range block_in(Span& span) { return {span.range.start, LargeBlock::of(span).usable_bytes}; }

void allocate_large(Input& input, Ledger& ledger) {
  const size_t size = input.below(64) == 63 ? spans::kLargestSpan + input.size(20) : input.size(24);
  const size_t alignment = input.below(4) == 0 ? bit(input.below(23)) : 16;
  const auto fill = static_cast<Fill>(input.below(3));
  const size_t faults = fake::faults();
  Span* span = large::allocate(size, alignment, fill);
  REQUIRE(span != nullptr || fake::faults() != faults);
  if (span == nullptr) return;
  REQUIRE(span->range.start % alignment == 0 && page_map::span_at(span->range.start) == span);
  REQUIRE(block_in(*span).bytes >= size && block_in(*span).bytes <= span->range.bytes);
  REQUIRE(fill != Fill::kZero || looks_zero({span->range.start, size}));
  ledger.add(block_in(*span));
}

void resize_large(Input& input, Ledger& ledger) {
  const Range old = ledger.pick(input.below(256));
  Span& span = *page_map::span_at(old.start);
  const size_t size = 1 + input.size(25);
  if (!large::resize(span, size)) return REQUIRE(span.range.start == old.start && block_in(span).bytes == old.bytes);
  REQUIRE(block_in(span).bytes >= size && page_map::span_at(span.range.start) == &span);
  ledger.move(old.start, block_in(span));
}

void return_memory(Input& input) {
  fake::advance_clock(input.size(11));
  const size_t way = input.below(4);
  if (way == 0) spans::unmap_free();
  if (way == 1) spans::return_all();
  if (way >= 2) spans::return_idle();
}

}  // namespace

void drive_spans(Input input) {
  Ledger ledger;
  const auto free_one = [&](size_t number) {
    large::free(*page_map::span_at(ledger.remove(ledger.pick(number).start).start));
  };
  while (!input.empty()) {
    const size_t choice = ledger.empty() ? 0 : input.below(16);
    if (choice < 6 && ledger.size() < 24) {
      allocate_large(input, ledger);
    } else if (choice < 10) {
      free_one(input.below(256));
    } else if (choice < 13) {
      resize_large(input, ledger);
    } else if (choice < 15) {
      return_memory(input);
    } else {
      plan_a_fault(input);
    }
  }
  fake::heal();
  while (!ledger.empty()) free_one(0);
  spans::unmap_free();
  REQUIRE(span_bytes_in_use() == 0 && spans::totals().free_resident_bytes == 0);
}

}  // namespace arena::fuzz

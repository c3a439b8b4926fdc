// Spans and large blocks are taken, resized and given back while memory returns to the kernel in every way.
#include "internal/fuzz/drivers.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/ledger.hpp"
#include "large/large.hpp"
#include "spans/limits.hpp"
#include "spans/page_map.hpp"
#include "spans/spans.hpp"

namespace arena::fuzz {
namespace {

Range block_in(Span& span) { return {span.first_block(), LargeBlock::of(span).usable_bytes}; }

void allocate_large(Input& input, Ledger& ledger) {
  const size_t size = input.below(64) == 63 ? 256 * kMiB + input.size(20) : input.size(24);
  const size_t alignment = input.below(4) == 0 ? bit(input.below(23)) : 16;
  const auto fill = static_cast<Fill>(input.below(3));
  const size_t faults = fake::faults();
  Span* span = large::allocate(input.below(3), size, alignment, fill).span;
  REQUIRE(span != nullptr || fake::faults() != faults);
  if (span == nullptr) return;
  REQUIRE(span->first_block() % alignment == 0 && page_map::span_at(span->first_block()) == span);
  REQUIRE(block_in(*span).bytes >= size && block_in(*span).end() <= span->range.end());
  REQUIRE(fill != Fill::kZero || looks_zero({span->first_block(), size}));
  ledger.add(block_in(*span));
}

void resize_large(Input& input, Ledger& ledger) {
  const Range old = ledger.pick(input.below(256));
  Span& span = *page_map::span_at(old.start);
  const size_t size = 1 + input.size(25);
  if (!large::resize(span, size)) return REQUIRE(span.first_block() == old.start && block_in(span).bytes == old.bytes);
  REQUIRE(block_in(span).bytes >= size && block_in(span).end() <= span.range.end());
  REQUIRE(page_map::span_at(span.first_block()) == &span);
  ledger.move(old.start, block_in(span));
}

void return_memory(Input& input) {
  Budget budget(input.size(22));
  const size_t way = input.below(6);
  if (way == 4) spans::release_records(0, budget);
  if (way == 5) spans::limits.huge_for = static_cast<spans::HugeFor>(input.below(4));
  if (way == 0) spans::unmap_free();
  if (way == 1) spans::age();
  if (way == 2 || way == 3) spans::release(way == 2 ? Age::kAny : Age::kStale, input.size(22), input.below(3), budget);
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
    crosscheck::of_spans();
  }
  fake::heal();
  while (!ledger.empty()) free_one(0);
  Budget budget = Budget::endless();
  spans::release(Age::kAny, 0, 0, budget);
  spans::unmap_free();
  crosscheck::of_nothing_left();
}

}  // namespace arena::fuzz

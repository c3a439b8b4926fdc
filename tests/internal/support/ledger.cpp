#include "internal/support/ledger.hpp"

#include "internal/support/require.hpp"
#include "support/block.hpp"

namespace arena {
namespace {

// All of the first 8 KiB, then a cache line at ever longer steps, and the last one. Each page touched costs a fault.
template <typename Visit>
void for_each_sample(size_t bytes, Visit visit) {
  constexpr size_t kWhole = 8 * kKiB;
  visit(Range{0, std::min(bytes, kWhole)});
  if (bytes <= kWhole) return;
  const size_t last = std::max(bytes - kCacheLine, kWhole);
  for (size_t offset = kWhole; offset + kCacheLine <= last; offset += offset / 2) visit(Range{offset, kCacheLine});
  visit(Range::between(last, bytes));
}

// `block` begins with the contents of one that had `written` bytes.
void verify_pattern(Range block, size_t written, uint64_t tag) {
  for_each_sample(written, [&](Range sample) {
    const size_t bytes = sample.overlap({0, block.bytes}).bytes;
    REQUIRE(support::holds(pointer_to(block.start + sample.start), bytes, tag + sample.start));
  });
}

}  // namespace

void Ledger::add(Range block) {
  const auto above = blocks_.lower_bound(block.start);
  REQUIRE(block.start != 0);
  REQUIRE(above == blocks_.end() || above->first >= block.start + std::max<size_t>(block.bytes, 1));
  REQUIRE(above == blocks_.begin() || std::prev(above)->first + std::prev(above)->second.bytes <= block.start);
  blocks_.emplace_hint(above, block.start, Entry{block.bytes, ++last_tag_});
  for_each_sample(block.bytes, [&](Range sample) {
    support::fill(pointer_to(block.start + sample.start), sample.bytes, last_tag_ + sample.start);
  });
}

Range Ledger::remove(uintptr_t start) {
  const auto [bytes, tag] = blocks_.at(start);
  verify_pattern({start, bytes}, bytes, tag);
  blocks_.erase(start);
  return {start, bytes};
}

void Ledger::verify_all() const {
  for (const auto& [start, entry] : blocks_) verify_pattern({start, entry.bytes}, entry.bytes, entry.tag);
}

void Ledger::move(uintptr_t start, Range block) {
  verify_pattern(block, blocks_.at(start).bytes, blocks_.at(start).tag);
  blocks_.erase(start);
  add(block);
}

Range Ledger::pick(size_t number) const {
  const auto& [start, entry] = *std::next(blocks_.begin(), static_cast<ptrdiff_t>(number % blocks_.size()));
  return {start, entry.bytes};
}

bool looks_zero(Range block) {
  bool zero = true;
  for_each_sample(block.bytes, [&](Range sample) {
    zero = zero && support::is_zero(pointer_to(block.start + sample.start), sample.bytes);
  });
  return zero;
}

}  // namespace arena

#include "slabs/slab.hpp"

#include <cstring>

#include "os/report.hpp"
#include "spans/spans.hpp"

namespace arena {
namespace {

// On huge pages, the unused end of a class's last slab is resident. After so many it is under a third of the class.
constexpr size_t kTentativeSlabs = 2;

// The pages that `range` touches; it is in the slab, and not empty.
uint64_t pages_under(const Slab& slab, Range range) {
  const size_t offset = range.start - slab.span().range.start;
  return bits_between(offset / kPageUnit, (offset + range.bytes - 1) / kPageUnit);
}

// The first block from `index` on that is not free, or at least the slab's number of blocks.
size_t next_used(const Slab& slab, size_t index) {
  for (; index < slab.blocks; index = align_down(index, kGroup) + kGroup) {
    const uint64_t used = ~free_in_group(slab.flags + align_down(index, kGroup)) >> (index % kGroup);
    if (used != 0) return index + lowest_bit(used);
  }
  return index;
}

}  // namespace

size_t Slab::alignment_for(SizeClass size_class) {
  return std::max(kGranule, bit(lowest_bit(shape_of(size_class).stride)));
}

Slab::Made Slab::make(SizeClass size_class, size_t granules, size_t shard, size_t siblings) {
  const ClassShape& shape = shape_of(size_class);
  const auto [span, written, new_bytes, is_resident] = spans::take({.bytes = granules * kGranule,
                                                                    .shard = shard,
                                                                    .block_bytes = shape.block_bytes,
                                                                    .alignment = alignment_for(size_class),
                                                                    .is_tentative = siblings < kTentativeSlabs});
  if (span == nullptr) return {};

  Slab& slab = of(*span);
  slab.flags = nullptr;
  if (!slab.format(size_class, written.empty() ? State::kFresh : State::kFree)) return {};
  slab.absent_pages = is_resident ? 0 : pages_under(slab, span->range);
  for (uintptr_t granule = span->range.start; granule < span->range.end(); granule += kGranule) {
    page_map::set_span(granule, *span);
  }
  span->kind.store(SpanKind::kSlab, kRelease);
  return {&slab, new_bytes};
}

bool Slab::change_class(SizeClass new_class) { return format(new_class, State::kFree); }

bool Slab::format(SizeClass new_class, State state) {
  const Range range = span().range;
  const uint32_t stride = shape_of(new_class).stride;
  const size_t count = static_cast<uint32_t>(range.bytes) / stride;
  const size_t new_groups = divide_up(count, kGroup);
  if (flags == nullptr || groups() != new_groups) {
    const flag_pages::Taken taken = flag_pages::take(span().shard, new_groups);
    if (taken.flags == nullptr) return dissolve(), false;
    if (flags != nullptr) flag_pages::give({flags, flag_page}, groups());
    flags = taken.flags;
    flag_page = taken.page;
  }
  std::memset(static_cast<void*>(flags + (new_groups - 1) * kGroup), 0, kGroup);
  std::memset(static_cast<void*>(flags), static_cast<int>(state), count);

  const bool has_offset = size_classes::has_twin(index_of(new_class));
  span().offset = has_offset ? offset_for(range.start, range.bytes - count * stride) : 0;
  size_class = new_class;
  blocks = static_cast<uint16_t>(count);
  used = 0;
  loose_pages = 0;
  start = span().first_block();
  reciprocal = UINT64_MAX / stride + (is_power_of_two(stride) ? 2 : 1);
  remainder_limit = count * (reciprocal * stride);
  return true;
}

void Slab::dissolve() {
  remainder_limit = 0;
  taker = nullptr;
  direct_for = nullptr;
  if (flags != nullptr) flag_pages::give({flags, flag_page}, groups());
  spans::give(span());
}

Flag& Slab::live_flag(uintptr_t address) const {
  Flag* flag = flag_at(address);
  if (flag == nullptr && Range::between(start, block_at(blocks)).contains(address)) stop_interior_pointer(address);
  if (flag == nullptr) stop_foreign_pointer(address);
  if (!is_held(flag->load(kRelaxed))) stop_double_free(address);
  return *flag;
}

size_t Slab::count_live() const {
  const size_t not_free = count_used();
  if (detour != Detour::kStack || not_free == 0) return not_free;
  return static_cast<size_t>(
      std::count_if(flags, flags + blocks, [](const Flag& flag) { return is_held(flag.load(kRelaxed)); }));
}

// A block in use can keep its own bytes resident, and about a page more.
size_t Slab::count_loose_pages() const {
  const size_t pinned = used * (shape().stride + kPageUnit);
  const size_t bytes = span().range.bytes;
  return pinned >= bytes ? 0 : subtract_or_zero(bytes - count_bits(absent_pages) * kPageUnit, pinned) / kPageUnit;
}

// One step for each page at most, however many blocks there are.
uint64_t Slab::free_pages() const {
  uint64_t pages = pages_under(*this, span().range);
  for (size_t index = next_used(*this, 0); index < blocks;) {
    const Range block{block_at(index), shape().block_bytes};
    pages &= ~pages_under(*this, block);
    index = next_used(*this, std::max(index + 1, (align_up(block.end(), kPageUnit) - start) / shape().stride));
  }
  return pages;
}

uint64_t Slab::fresh_pages() const {
  size_t first = blocks;
  while (first != 0 && flags[first - 1].load(kRelaxed) == State::kFresh) --first;
  const Range pages = Range::between(block_at(first), span().range.end()).inner(kPageUnit);
  return pages.empty() ? 0 : pages_under(*this, pages);
}

uint64_t Slab::return_pages(uint64_t pages, uint64_t absent, Budget& budget) const {
  uint64_t returned = 0;
  for_each_run(pages, [&](size_t first, size_t count) {
    const Range whole = Range{span().range.start + first * kPageUnit, count * kPageUnit}.inner(os::page_size());
    if (whole.empty() || (pages_under(*this, whole) & ~absent) == 0) return;
    budget.spend(price::kSystemCall + price::of_pages(whole.bytes));
    if (spans::return_pages(whole)) returned |= pages_under(*this, whole) & ~absent;
  });
  return returned;
}

}  // namespace arena

#include "slabs/slab.hpp"

#include "slabs/link.hpp"
#include "spans/granule_bits.hpp"
#include "spans/spans.hpp"

namespace arena {
namespace {

constexpr uint8_t kWords = kMostBlocks / kWordBits;

// Pages that come in one call take a third less time than a fault for each. In a small heap the unused ends would show.
constexpr size_t kLeastToPopulate = 2 * kMiB;

// On huge pages, the unused end of a class's last slab is resident. After so many it is under a third of the class.
constexpr size_t kTentativeSlabs = 2;

// The pages that `range` touches; it is in the slab, and not empty.
uint64_t pages_under(const Slab& slab, Range range) {
  const size_t offset = range.start - slab.span().range.start;
  return bits_between(offset / kPageUnit, (offset + range.bytes - 1) / kPageUnit);
}

// The first block from `index` on that is in use, or the slab's number of blocks.
size_t next_used(const Slab& slab, size_t index) {
  for (; index < slab.blocks(); index = align_down(index, kWordBits) + kWordBits) {
    const uint64_t used = ~slab.bitmap[index / kWordBits] >> (index % kWordBits);
    if (used != 0) return index + lowest_bit(used);
  }
  return slab.blocks();
}

// What one block in use can keep resident, about.
size_t bytes_pinned(const ClassShape& shape) { return shape.stride + kPageUnit; }

}  // namespace

size_t Slab::alignment_for(SizeClass size_class) {
  return std::max(kGranule, bit(lowest_bit(shape_of(size_class).stride)));
}

Slab::Made Slab::make(SizeClass size_class, size_t granules, Heap& owner, size_t shard, size_t siblings) {
  const ClassShape& shape = shape_of(size_class);
  auto [span, new_bytes, is_resident] = spans::take({.bytes = granules * kGranule,
                                                     .shard = shard,
                                                     .block_bytes = shape.block_bytes,
                                                     .alignment = alignment_for(size_class),
                                                     .is_tentative = siblings < kTentativeSlabs});
  if (span == nullptr) return {};
  if (!is_resident && granules > shape.starter_granules && shape.block_bytes <= kLargestSmall &&
      account.used >= kLeastToPopulate && !terms.is_tight) {
    is_resident = os::populate(span->range.inner(os::page_size()));
  }

  Slab& slab = *new (span->use.data()) Slab;
  slab.format(size_class);
  if (!is_resident) slab.absent_pages = pages_under(slab, span->range);
  if (!granule_bits::any(granule_bits::kWritten, span->range)) slab.zero_from = 0;
  slab.owner.store(&owner, kRelease);
  page_map::for_each_granule(span->range, [taken = span](uintptr_t granule) { page_map::set_span(granule, *taken); });
  span->kind.store(SpanKind::kSlab, kRelease);
  return {&slab, new_bytes};
}

void Slab::format(SizeClass new_class) {
  size_class = new_class;
  const size_t count = blocks();
  const size_t words = divide_up(count, kWordBits);
  std::fill_n(bitmap.begin(), words - 1, ~uint64_t{0});
  bitmap[words - 1] = bits_between(0, (count - 1) % kWordBits);
  const size_t spare = span().range.bytes - count * shape().stride;
  span().offset = size_classes::has_twin(index_of(new_class)) ? offset_for(span().range.start, spare) : 0;
  zero_from = kWords;
  used = 0;
}

Supply Slab::take(size_t most, size_t skipped) {
  size_t word = 0;
  while (bitmap[word] == 0) ++word;
  uint64_t taken = bitmap[word] >> skipped << skipped;
  if (most < kWordBits) {
    uint64_t beyond = taken;
    for (; most != 0 && beyond != 0; --most) beyond &= beyond - 1;
    taken ^= beyond;
  }
  bitmap[word] ^= taken;
  used += static_cast<uint16_t>(count_bits(taken));

  const Run run{block_at(word * kWordBits), taken};
  if (absent_pages != 0) {
    const size_t stride = shape().stride;
    const uint64_t coming =
        absent_pages & pages_under(*this, Range::between(run.base + lowest_bit(taken) * stride,
                                                         run.base + (highest_bit(taken) + 1) * stride));
    absent_pages ^= coming;
    if (careful != 0)
      account.fetched.add(count_bits(coming) * kPageUnit);  // a new slab's pages were counted with its span
  }
  if (word < zero_from) return {run, careful != 0 ? Contents::kAnything : Contents::kMarks};
  zero_from = (word + 1) % (2 * kWords);
  return {run, Contents::kZeros};
}

void Slab::mark_free_blocks() {
  for (size_t word = 0; word < std::min<size_t>(divide_up(blocks(), kWordBits), zero_from); ++word) {
    for (uint64_t free = bitmap[word]; free != 0; free &= free - 1) {
      const uintptr_t block = block_at(word * kWordBits + lowest_bit(free));
      link::mark(block);
      absent_pages &= ~pages_under(*this, {block, 1});
    }
  }
}

size_t Slab::count_loose_pages() const {
  const size_t pinned = used * bytes_pinned(shape());
  const size_t bytes = span().range.bytes;
  return pinned >= bytes ? 0 : subtract_or_zero(bytes - count_bits(absent_pages) * kPageUnit, pinned) / kPageUnit;
}

// When half of the pages are certain to be free, and then each time that `used` has fallen to a quarter.
size_t Slab::next_alarm() const {
  const size_t half = static_cast<uint32_t>(span().range.bytes / 2) / static_cast<uint32_t>(bytes_pinned(shape()));
  return used > half ? half : used / 4U;
}

// One step for each page at most, however many blocks there are.
uint64_t Slab::free_pages() const {
  uint64_t pages = pages_under(*this, span().range);
  for (size_t index = next_used(*this, 0); index < blocks();) {
    const Range block{block_at(index), shape().block_bytes};
    pages &= ~pages_under(*this, block);
    index = next_used(*this,
                      std::max(index + 1, shape().index_at(align_up(block.end(), kPageUnit) - span().first_block())));
  }
  return pages;
}

uint64_t Slab::return_pages(uint64_t pages, uint64_t absent, Budget& budget) const {
  uint64_t returned = 0;
  while ((pages & ~absent) != 0) {
    const size_t first = lowest_bit(pages);
    const auto count = static_cast<size_t>(std::countr_one(pages >> first));
    pages &= ~bits_between(first, first + count - 1);

    const Range whole = Range{span().range.start + first * kPageUnit, count * kPageUnit}.inner(os::page_size());
    if (whole.empty() || (pages_under(*this, whole) & ~absent) == 0) continue;
    budget.spend(price::kSystemCall + price::of_pages(whole.bytes));
    if (spans::return_pages(whole)) returned |= pages_under(*this, whole) & ~absent;
  }
  return returned;
}

bool Slab::is_consistent() const {
  size_t free = 0;
  for (size_t word = 0; word < divide_up(blocks(), kWordBits); ++word) free += count_bits(bitmap[word]);
  return free + used == blocks() && (used == 0) == (state == SlabState::kEmpty);
}

}  // namespace arena

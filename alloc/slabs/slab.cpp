#include "slabs/slab.hpp"

#include "spans/spans.hpp"

namespace arena {
namespace {

// The units that a range of offsets touches; it is not empty.
uint32_t units_of(Range offsets) {
  return static_cast<uint32_t>(bits_between(offsets.start / Slab::kPageUnit, (offsets.end() - 1) / Slab::kPageUnit));
}

// The first block from `index` on that is in use, or the slab's number of blocks.
size_t next_used(const Slab& slab, size_t index) {
  for (; index < slab.blocks(); index = align_down(index, kWordBits) + kWordBits) {
    const uint64_t used = ~slab.bitmap[index / kWordBits] >> (index % kWordBits);
    if (used != 0) return index + lowest_bit(used);
  }
  return slab.blocks();
}

// One step for each unit at most, however many blocks there are.
uint32_t units_in_use(const Slab& slab) {
  const ClassShape& shape = slab.shape();
  uint32_t units = 0;
  for (size_t index = next_used(slab, 0); index < slab.blocks();) {
    const Range block{index * shape.block_bytes, shape.block_bytes};
    units |= units_of(block);
    index = next_used(slab, std::max(index + 1, shape.index_at(align_up(block.end(), Slab::kPageUnit))));
  }
  return units;
}

}  // namespace

void Slab::format(SizeClass new_class) {
  size_class = new_class;
  const size_t words = divide_up(blocks(), kWordBits);
  std::fill_n(bitmap.begin(), words - 1, ~uint64_t{0});
  bitmap[words - 1] = bits_between(0, (blocks() - 1) % kWordBits);
  filled_words = static_cast<uint16_t>(bits_between(0, words - 1));
  zero_words = 0;
  used = 0;
}

Run Slab::take(size_t most, size_t skipped) {
  const size_t word = lowest_bit(filled_words);
  uint64_t blocks = bitmap[word] >> skipped << skipped;
  if (most < kWordBits) {
    uint64_t beyond = blocks;
    for (; most != 0 && beyond != 0; --most) beyond &= beyond - 1;
    blocks ^= beyond;
  }
  bitmap[word] ^= blocks;
  if (bitmap[word] == 0) filled_words &= static_cast<uint16_t>(~bit(word));
  zero_words &= static_cast<uint16_t>(~bit(word));
  used = static_cast<uint16_t>(used + count_bits(blocks));
  return {word_base(word), blocks};
}

size_t Slab::touch(Run run) {
  const size_t bytes = shape().block_bytes;
  const size_t base = run.base - start();
  const uint32_t units = absent_pages & units_of(Range::between(base + lowest_bit(run.blocks) * bytes,
                                                                base + (highest_bit(run.blocks) + 1) * bytes));
  absent_pages ^= units;
  return count_bits(units) * kPageUnit;
}

size_t Slab::return_free_pages() {
  size_t returned = 0;
  for (uint64_t free = units_of({0, span().range.bytes}) & ~units_in_use(*this); (free & ~absent_pages) != 0;) {
    const size_t first = lowest_bit(free);
    const size_t count = lowest_bit(~(free >> first));
    free &= ~bits_between(first, first + count - 1);

    const Range pages = Range{start() + first * kPageUnit, count * kPageUnit}.inner(os::page_size());
    const uint32_t units = pages.empty() ? 0 : units_of({pages.start - start(), pages.bytes}) & ~absent_pages;
    if (units != 0 && spans::return_pages(pages)) {
      absent_pages |= units;
      returned += count_bits(units) * kPageUnit;
    }
  }
  return returned;
}

bool Slab::is_consistent() const {
  size_t free = 0;
  for (size_t word = 0; word < divide_up(blocks(), kWordBits); ++word) {
    if ((bitmap[word] != 0) != ((filled_words & bit(word)) != 0)) return false;
    free += count_bits(bitmap[word]);
  }
  return free + used == blocks() && (used == 0) == (state == SlabState::kEmpty);
}

}  // namespace arena

#include "spans/huge_pages.hpp"

#include "spans/limits.hpp"
#include "spans/page_map.hpp"

namespace arena::huge_pages {
namespace {

// The bits are relaxed. They are set after the call that allows huge pages and cleared before the one that forbids
// them, so a race errs towards a set bit.
template <typename Visit>
void for_each_word(Range chunks, Visit visit) {
  constexpr size_t kWordBytes = kWordBits * kChunk;
  for (uintptr_t start = chunks.start; start < chunks.end();) {
    const uintptr_t base = start - page_map::offset_of(start) % kWordBytes;
    const uintptr_t end = std::min(chunks.end(), base + kWordBytes);
    if (page_map::Window* window = page_map::window_of(base)) {
      visit(window->may_be_huge[page_map::chunk_index(base) / kWordBits],
            bits_between((start - base) / kChunk, (end - base) / kChunk - 1), base);
    }
    start = end;
  }
}

// The result is those of `bits` that were set.
uint64_t clear(Atomic<uint64_t>& word, uint64_t bits) {
  return (word.load(kRelaxed) & bits) == 0 ? 0 : word.fetch_and(~bits, kRelaxed) & bits;
}

}  // namespace

void note_allowed(Range range) {
  for_each_word(range.inner(kChunk), [](Atomic<uint64_t>& word, uint64_t bits, uintptr_t /*base*/) {
    if ((word.load(kRelaxed) & bits) != bits) word.fetch_or(bits, kRelaxed);
  });
}

void disown(Range range) {
  for_each_word(range.outer(kChunk), [](Atomic<uint64_t>& word, uint64_t bits, uintptr_t) { clear(word, bits); });
}

void request(Range chunks) {
  if (os::prefer(chunks, os::PageKind::kHuge)) note_allowed(chunks);
}

void forbid(Range range) {
  const size_t unit = std::max<size_t>(kChunk, spans::limits.least_mapping);
  for_each_word(range.outer(unit), [](Atomic<uint64_t>& word, uint64_t bits, uintptr_t base) {
    for_each_run(clear(word, bits), [base](size_t first, size_t count) {
      os::prefer({base + first * kChunk, count * kChunk}, os::PageKind::kBase);
    });
  });
}

// It fails at the limit on mappings, and under strict overcommit, where Linux before 6.12 may leave the range unmapped.
// The range is lost then, so it is tried no more.
bool reset_advice(Range range) {
  static constinit Relaxed<bool> has_failed;
  if (has_failed || spans::limits.keeps_mappings) return true;
  bool may_be_huge = false;
  for_each_word(range.inner(kChunk), [&](const Atomic<uint64_t>& word, uint64_t bits, uintptr_t /*base*/) {
    may_be_huge = may_be_huge || (word.load(kRelaxed) & bits) != 0;
  });
  if (!may_be_huge && range.bytes < spans::limits.least_mapping) return true;
  if (!os::map_anew(range.inner(os::page_size()))) {
    has_failed = true;
    return false;
  }
  note_allowed(range);
  return true;
}

}  // namespace arena::huge_pages

#include "spans/contents.hpp"

#include <algorithm>
#include <cstring>

#include "spans/span.hpp"

namespace arena::contents {
namespace {

// Of the page that `data` starts in.
Range first_page(Range data) { return data.overlap({align_down(data.start, kPageUnit), kPageUnit}); }

// It compares the range with itself, a cache line further on, so that both sides are aligned alike.
bool holds_data(Range range) {
  static constexpr std::array<char, kCacheLine> kZeros{};
  const char* bytes = pointer_to<const char>(range.start);
  const size_t head = std::min(range.bytes, kCacheLine);
  return (head != 0 && bytes[0] != 0) || std::memcmp(bytes, kZeros.data(), head) != 0 ||
         std::memcmp(bytes, bytes + head, range.bytes - head) != 0;
}

// Calls `visit(data, zeros)` with the stretches of `range` in turn. In a run of data it skips ahead by a quarter of the
// run so far, so that a full table gets few looks and one long call.
template <typename Visit>
void for_each_stretch(Range range, Visit visit) {
  for (Range rest = range; !rest.empty();) {
    const auto skip = [&](size_t bytes) {
      rest = Range::between(std::min(rest.start + bytes, range.end()), range.end());
    };
    const uintptr_t start = rest.start;
    while (holds_data(first_page(rest))) skip(first_page(rest).bytes + align_down((rest.start - start) / 4, kPageUnit));
    const Range data = Range::between(start, rest.start);
    while (!rest.empty() && !holds_data(first_page(rest))) skip(first_page(rest).bytes);
    visit(data, Range::between(data.end(), rest.start));
  }
}

}  // namespace

// The first page without data ends the looks.
bool looks_filled(Range data) {
  constexpr size_t kLooks = 8;
  const size_t pages = data.bytes / kPageUnit;
  for (size_t look = 1; look <= std::min(kLooks, pages); ++look) {
    const size_t page = ((look * kGoldenRatio) >> 48) * pages >> 16;  // evenly spread, and in step with no stride
    if (!holds_data({data.start + page * kPageUnit, kPageUnit})) return false;
  }
  return pages != 0;
}

void zero(Range data) {
  for_each_stretch(data,
                   [](Range written, Range /*zeros*/) { std::memset(pointer_to(written.start), 0, written.bytes); });
}

void copy(uintptr_t to, Range from, Target target) {
  for_each_stretch(from, [&](Range data, Range zeros) {
    std::memcpy(pointer_to(to + (data.start - from.start)), pointer_to(data.start), data.bytes);
    if (target == Target::kUsed) zero({to + (zeros.start - from.start), zeros.bytes});
  });
}

}  // namespace arena::contents

// The list against a vector, and ranges against sets of bits.
#include <algorithm>
#include <vector>

#include "base/list.hpp"
#include "internal/fuzz/drivers.hpp"

namespace arena::fuzz {
namespace {

struct Item {
  Item* previous;
  Item* next;
};

uint64_t bits_of(Range range) { return range.empty() ? 0 : bits_between(range.start, range.end() - 1); }

void compare_ranges(Input& input) {
  const Range one{input.below(32), input.below(32)};
  const Range other{input.below(32), input.below(32)};
  REQUIRE(count_bits(bits_of(one)) == one.bytes);
  REQUIRE(bits_of(one.overlap(other)) == (bits_of(one) & bits_of(other)));
  REQUIRE(one.contains(other.start) == ((bits_of(one) & bit(other.start)) != 0));

  const size_t unit = bit(input.below(5));
  uint64_t inside = 0;
  uint64_t touched = 0;
  for (size_t start = 0; start < kWordBits; start += unit) {
    const uint64_t bits = bits_of({start, unit});
    if ((bits_of(one) & bits) == bits) inside |= bits;
    if ((bits_of(one) & bits) != 0) touched |= bits;
  }
  REQUIRE(bits_of(one.inner(unit)) == inside);
  REQUIRE(one.empty() || bits_of(one.outer(unit)) == touched);
}

}  // namespace

void drive_base(Input input) {
  std::array<Item, 8> items{};
  List<Item> list;
  std::vector<Item*> model;
  while (!input.empty()) {
    compare_ranges(input);
    Item& item = items[input.below(items.size())];
    if (std::erase(model, &item) != 0) {
      list.remove(item);
    } else if (input.below(2) == 0) {
      list.push_back(item);
      model.push_back(&item);
    } else {
      list.push_front(item);
      model.insert(model.begin(), &item);
    }
    std::vector<Item*> listed;
    list.for_each([&](Item& each) { listed.push_back(&each); });
    REQUIRE(listed == model && list.back() == (model.empty() ? nullptr : model.back()));
  }
}

}  // namespace arena::fuzz

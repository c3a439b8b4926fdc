// Threads take turns: they allocate, free each other's blocks, end, and have their heaps visited while they sleep.
#include <optional>

#include "designs/blocks.hpp"
#include "designs/fast_path.hpp"
#include "designs/upkeep.hpp"
#include "internal/fuzz/drivers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/ledger.hpp"

namespace arena::fuzz {
namespace {

void allocate_blocks(Input& input, Ledger& ledger) {
  const size_t size = 1 + input.size(18);
  for (size_t count = 1 + input.size(size <= kLargestSmall ? 8 : 4); count != 0; --count) {
    const size_t faults = fake::faults();
    const auto slowly = [&] { return pointer_to(blocks::allocate(size, kBlockAlignment, Fill::kAnything)); };
    const uintptr_t block = address_of(fast::allocate(size, slowly));
    if (block == 0) return REQUIRE(fake::faults() != faults);
    REQUIRE(blocks::usable_size(blocks::span_of(block)) >= size);
    ledger.add({block, size});
  }
}

void free_blocks(Ledger& ledger, size_t place, size_t stride, size_t count) {
  for (; count != 0 && !ledger.empty(); --count, place += stride) {
    const uintptr_t block = ledger.remove(ledger.pick(place).start).start;
    fast::free(pointer_to(block), [&] { blocks::free(block); });
  }
}

void take_a_turn(Input& input, Ledger& ledger) {
  for (size_t steps = 1 + input.below(8); steps != 0 && !input.empty(); --steps) {
    const size_t choice = input.below(16);
    if (choice < 6 && ledger.size() < 2000) {
      allocate_blocks(input, ledger);
    } else if (choice < 12) {
      const size_t place = input.size(11);
      const size_t stride = input.below(3);
      free_blocks(ledger, place, stride, 1 + input.size(9));
    } else if (choice < 14) {
      fake::advance_clock(upkeep::tick_length());
      upkeep::tick();
    } else if (choice == 14) {
      upkeep::trim();
    } else {
      plan_a_fault(input);
    }
  }
}

}  // namespace

void drive_designs(Input input) {
  Ledger ledger;
  {
    std::array<std::optional<Actor>, 3> actors;
    while (!input.empty()) {
      std::optional<Actor>& actor = actors[input.below(actors.size())];
      if (!actor) actor.emplace();
      actor->run([&] { take_a_turn(input, ledger); });
      if (input.below(4) == 0) actor.reset();
    }
  }
  fake::heal();
  free_blocks(ledger, 0, 0, SIZE_MAX);
  upkeep::trim();
  REQUIRE(span_bytes_in_use() == 0);
}

}  // namespace arena::fuzz

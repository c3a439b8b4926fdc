// Threads take turns: they allocate, free each other's blocks, end, and have their caches visited while they sleep.
#include <optional>

#include "front/blocks.hpp"
#include "internal/fuzz/drivers.hpp"
#include "internal/fuzz/steering.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/ledger.hpp"
#include "internal/support/tested.hpp"
#include "returning/policy.hpp"

namespace arena::fuzz {
namespace {

void allocate_blocks(Input& input, Ledger& ledger) {
  const size_t size = 1 + input.size(18);
  for (size_t count = 1 + input.size(size <= kLargestSmall ? 9 : 6); count != 0; --count) {
    const size_t faults = fake::faults();
    const uintptr_t block = address_of(tested_malloc(size));
    if (block == 0) return REQUIRE(fake::faults() != faults);
    REQUIRE(blocks::usable_size(blocks::span_of(block)) >= size);
    ledger.add({block, size});
  }
}

void free_blocks(Ledger& ledger, size_t place, size_t stride, size_t count) {
  for (; count != 0 && !ledger.empty(); --count, place += stride) {
    tested_free(pointer_to(ledger.remove(ledger.pick(place).start).start));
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
      free_blocks(ledger, place, stride, 1 + input.size(10));
    } else if (choice < 14) {
      fake::advance_clock(returning::tick_length());  // the next slow path notices
    } else if (choice == 14) {
      blocks::trim();
    } else {
      plan_a_fault(input);
    }
  }
}

// A tick, and perhaps too few slices to finish its work.
void play_the_helper(Input& input) {
  returning::tick();
  for (size_t slices = input.below(4); slices != 0 && returning::work(); --slices) {
  }
}

}  // namespace

void drive_designs(Input input) {
  Ledger ledger;
  {
    std::array<std::optional<Actor>, 6> actors;
    while (!input.empty()) {
      std::optional<Actor>& actor = actors[input.below(actors.size())];
      if (!actor) actor.emplace();
      actor->run([&] { take_a_turn(input, ledger); });
      if (input.below(4) == 0) actor.reset();
      if (input.below(4) == 0) play_the_helper(input);
      if (input.below(4) == 0) steer(input);
      crosscheck::of_everything();
    }
  }
  fake::heal();
  steer_back();
  free_blocks(ledger, 0, 0, SIZE_MAX);
  blocks::trim();
  crosscheck::of_nothing_left();
}

}  // namespace arena::fuzz

// Two heaps hand out blocks and get them back directly, through bins and through an outbox, and trade slabs.
#include <memory>

#include "heaps/active.hpp"
#include "internal/fuzz/drivers.hpp"
#include "internal/support/audit.hpp"
#include "internal/support/ledger.hpp"
#include "remote/outbox.hpp"

namespace arena::fuzz {
namespace {

class TwoHeaps {
 public:
  TwoHeaps() {
    for (uint8_t side = 0; side < 2; ++side) {
      heaps_[side].kind = HeapKind::kThread;
      heaps_[side].tag = (side + 1) * kTagStep;
      heaps_[side].shard = side;
    }
  }

  void step(Input& input) {
    const size_t side = input.below(2);
    const size_t choice = ledger_.empty() ? 0 : input.below(16);
    if (choice < 6 && ledger_.size() < 2000) {
      allocate(heaps_[side], input);
    } else if (choice < 11) {
      free_some(input);
    } else if (choice == 11) {
      hand_over(heaps_[side], heaps_[1 - side]);
    } else if (choice < 14) {
      release_some(heaps_[side], input);
    } else if (choice == 14) {
      settle();
    } else {
      plan_a_fault(input);
    }
    audit::of_everything({heaps_.data(), &heaps_[1]});
  }

  void finish() {
    while (!ledger_.empty()) outbox_add(ledger_.remove(ledger_.pick(0).start).start);
    live_bytes_ = 0;
    settle();
    Budget budget = Budget::endless();
    for (Heap& heap : heaps_) {
      REQUIRE(heap.sweep(Age::kAny, budget) && heap.release_empties(Age::kAny, budget) && heap.is_bare());
    }
    spans::release(Age::kAny, 0, 0, budget);
    active::take_all();  // these heaps are about to end
  }

 private:
  static void post(Mail& mail) {
    send(*mail.owner, mail.chain);
    mail = {};
  }

  static void hand_over(Heap& from, Heap& to) {
    from.for_each_slab([&](Slab& slab) {
      if (slab.state != SlabState::kEmpty) from.hand_over(slab, to);
    });
  }

  static void release_some(Heap& heap, Input& input) {
    terms.tick += static_cast<uint8_t>(input.below(4));
    Budget budget(input.size(20));
    const Age age = input.below(2) == 0 ? Age::kAny : Age::kStale;
    const size_t way = input.below(4);
    const bool is_done = way == 0   ? heap.collect(budget)
                         : way == 1 ? heap.flush(budget)
                         : way == 2 ? heap.sweep(age, budget)
                                    : heap.release_empties(age, budget);
    REQUIRE(is_done || budget.is_spent());
  }

  void outbox_add(uintptr_t block) {
    if (Mail* mail = outbox_.add(block, Slab::around(block), *Slab::around(block).owner.load())) post(*mail);
  }

  void allocate(Heap& heap, Input& input) {
    const size_t size = std::min(input.size(17), kLargestInSlab);
    const size_t alignment = input.below(8) == 0 ? bit(4 + input.below(13)) : kBlockAlignment;
    const SizeClass size_class = class_for(size, alignment).value_or(SizeClass{});
    const size_t bytes = shape_of(size_class).block_bytes;
    for (size_t count = 1 + input.size(bytes <= kLargestSmall ? 8 : 4); count != 0; --count) {
      const size_t faults = fake::faults();
      if (heap.bin(size_class).empty()) {
        Supply supply = heap.take(size_class, 1 + count % kWordBits);
        if (supply.run.blocks == 0 && heap.add_slab(size_class).slab != nullptr) supply = heap.take(size_class);
        if (supply.run.blocks == 0) return REQUIRE(fake::faults() != faults);
        heap.refill(size_class, supply);
      }
      const auto [block, is_zero] = heap.bin(size_class).allocate();
      REQUIRE(bytes >= size && block % alignment == 0 && (!is_zero || looks_zero({block, bytes})));
      ledger_.add({block, bytes});
      live_bytes_ += bytes;
    }
  }

  void free_some(Input& input) {
    const size_t way = input.below(4);
    const size_t stride = input.below(3);
    size_t place = input.size(11);
    for (size_t count = 1 + input.size(8); count != 0 && !ledger_.empty(); --count, place += stride) {
      const Range block = ledger_.remove(ledger_.pick(place).start);
      live_bytes_ -= block.bytes;
      Slab& slab = Slab::around(block.start);
      Heap& owner = *slab.owner.load();
      if (way == 0) {
        outbox_add(block.start);
      } else if (way == 1) {
        send_block(slab, block.start);
      } else if (way == 2 ? owner.put(slab, block.start) : owner.free(slab, block.start)) {
        owner.on_alarm(slab);
      }
    }
  }

  // Brings every freed block home. One whose slab has changed hands is sent on, and so needs the second pass.
  void settle() {
    outbox_.flush(post);
    Budget budget = Budget::endless();
    for (int pass = 0; pass < 2; ++pass) {
      for (Heap& heap : heaps_) REQUIRE(heap.flush(budget) && heap.collect(budget));
    }
    REQUIRE(heaps_[0].live_bytes() + heaps_[1].live_bytes() == live_bytes_);
  }

  std::array<Heap, 2> heaps_{};
  Outbox outbox_;
  Ledger ledger_;
  size_t live_bytes_ = 0;
};

}  // namespace

void drive_heaps(Input input) {
  const auto heaps = std::make_unique<TwoHeaps>();
  while (!input.empty()) heaps->step(input);
  fake::heal();
  heaps->finish();
  audit::of_nothing_left();
}

}  // namespace arena::fuzz

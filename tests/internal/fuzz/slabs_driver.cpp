// Two heaps hand out blocks and get them back directly, through bins and through an outbox, and trade slabs.
#include "internal/fuzz/drivers.hpp"
#include "internal/support/ledger.hpp"
#include "slabs/heap.hpp"
#include "slabs/outbox.hpp"
#include "spans/spans.hpp"

namespace arena::fuzz {
namespace {

class TwoHeaps {
 public:
  void step(Input& input) {
    const size_t side = input.below(2);
    const size_t choice = ledger_.empty() ? 0 : input.below(16);
    if (choice < 6 && ledger_.size() < 2000) {
      allocate(heaps_[side], input);
    } else if (choice < 12) {
      free_some(input);
    } else if (choice == 12) {
      settle();
      heaps_[side].hand_over_all(heaps_[1 - side]);
    } else if (choice == 13) {
      current_tick.fetch_add(static_cast<uint8_t>(input.below(4)));
      heaps_[side].tidy(static_cast<Tidiness>(input.below(3)));
    } else if (choice == 14) {
      settle();
      heaps_[side].sweep();
    } else {
      plan_a_fault(input);
    }
    REQUIRE(heaps_[0].is_consistent() && heaps_[1].is_consistent());
  }

  void finish() {
    while (!ledger_.empty()) outbox_add(ledger_.remove(ledger_.pick(0).start).start);
    live_bytes_ = 0;
    settle();
    for (Heap& heap : heaps_) heap.tidy(Tidiness::kEverything);
  }

 private:
  static void put(Slab& slab, Run run) { slab.owner.load()->put(slab, run); }
  static void send(Heap& owner, Chain chain) { REQUIRE(owner.inbox.add(chain).has_value()); }

  void outbox_add(uintptr_t block) { outbox_.add(block, Slab::around(block), *Slab::around(block).owner.load(), send); }

  void allocate(Heap& heap, Input& input) {
    const size_t size = std::min(input.size(17), kLargestInSlab);
    const ClassShape& shape = shape_of(class_of(size));
    Bin& bin = bins_[index_of(class_of(size))];
    for (size_t count = 1 + input.size(size <= kLargestSmall ? 8 : 4); count != 0; --count) {
      const size_t faults = fake::faults();
      if (bin.empty()) heap.refill(bin, class_of(size), shape.cached, 1 + count % kWordBits);
      const auto [block, is_zero] = bin.allocate();
      if (block == 0) return REQUIRE(fake::faults() != faults);
      REQUIRE(shape.block_bytes >= size && (!is_zero || looks_zero({block, shape.block_bytes})));
      ledger_.add({block, shape.block_bytes});
      live_bytes_ += shape.block_bytes;
    }
  }

  void free_some(Input& input) {
    const size_t way = input.below(3);
    const size_t stride = input.below(3);
    size_t place = input.size(11);
    for (size_t count = 1 + input.size(8); count != 0 && !ledger_.empty(); --count, place += stride) {
      const Range block = ledger_.remove(ledger_.pick(place).start);
      live_bytes_ -= block.bytes;
      Slab& slab = Slab::around(block.start);
      if (way == 0) {
        outbox_add(block.start);
      } else if (way == 1 || !bins_[index_of(slab.size_class)].push(block.start)) {
        slab.owner.load()->put(slab, block.start);
      }
    }
  }

  // Brings every freed block home.
  void settle() {
    outbox_.flush(send);
    for (Bin& bin : bins_) bin.flush(put);
    for (Heap& heap : heaps_) Chain::unpack(heap.inbox.take(), put);
    REQUIRE(heaps_[0].used_bytes() + heaps_[1].used_bytes() == live_bytes_);
  }

  std::array<Heap, 2> heaps_{{{HeapKind::kThread, kTagStep}, {HeapKind::kThread, 2 * kTagStep}}};
  Bins bins_{};
  Outbox outbox_;
  Ledger ledger_;
  size_t live_bytes_ = 0;
};

}  // namespace

void drive_slabs(Input input) {
  TwoHeaps heaps;
  while (!input.empty()) heaps.step(input);
  fake::heal();
  heaps.finish();
  REQUIRE(span_bytes_in_use() == 0);
}

}  // namespace arena::fuzz

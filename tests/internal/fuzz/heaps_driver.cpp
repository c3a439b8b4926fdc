// Three heaps serve bins, hear of frees or miss them, pass slabs on, and let go of memory in every way.
#include <optional>

#include "heaps/global_heap.hpp"
#include "internal/fuzz/drivers.hpp"
#include "internal/heaps/helpers.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/ledger.hpp"

namespace arena::fuzz {
namespace {

// Heaps never end, so every input gets the same ones.
std::span<Heap* const> three_heaps() {
  static const std::array heaps{global_heap::home_for(0), global_heap::home_for(1), &new_heap(HeapKind::kOwn)};
  return heaps;
}

class HeapsModel {
 public:
  void step(Input& input) {
    Heap& heap = *heaps_[input.below(heaps_.size())];
    const size_t choice = ledger_.empty() ? 0 : input.below(16);
    if (choice < 6 && ledger_.size() < 2000) {
      allocate(heap, input);
    } else if (choice < 11) {
      free_some(heap, input);
    } else if (choice < 14) {
      release_some(heap, input);
    } else if (choice == 14) {
      compare_counts();
    } else {
      plan_a_fault(input);
    }
    crosscheck::of_everything();
  }

  void finish() {
    while (!ledger_.empty()) put_block(ledger_.remove(ledger_.pick(0).start).start);
    for (OpenBin& bin : bins_) bin.taker.reset();
    for (Heap* heap : heaps_) {
      release_from(*heap);
      REQUIRE(heap->is_bare());
    }
    Budget budget = Budget::endless();
    spans::release(Age::kAny, 0, 0, budget);
    flag_pages::release(0, budget);
    REQUIRE(account.idle_flags == 0);
  }

 private:
  struct OpenBin {
    std::optional<Taker> taker;
    SizeClass size_class{};
    size_t alignment = 0;
  };

  static void release_some(Heap& heap, Input& input) {
    current_tick += static_cast<uint8_t>(input.below(4));
    Budget budget(input.size(20));
    const Age age = input.below(2) == 0 ? Age::kAny : Age::kStale;
    const size_t way = input.below(5);
    if (way == 0) return flag_pages::release(input.size(16), budget);
    if (way == 1) return static_cast<void>(spans::release(age, 0, 0, budget));
    const os::Guard guard(heap.lock);
    const bool is_done = way == 2   ? heap.close_own_bins(budget)
                         : way == 3 ? heap.sweep(age, budget)
                                    : (heap.shrink_caches(age), heap.release_caches(budget));
    REQUIRE(is_done || budget.is_spent());
  }

  static void open(OpenBin& bin, Heap& heap, Input& input) {
    const size_t size = std::min(input.size(17), kLargestInSlab);
    bin.alignment = input.below(8) == 0 ? bit(4 + input.below(13)) : kBlockAlignment;
    bin.size_class = class_for(size, bin.alignment).value_or(SizeClass{});
    REQUIRE(shape_of(bin.size_class).block_bytes >= size);
    bin.taker.emplace(heap, bin.size_class, bit(input.below(7)));
  }

  static Allocation from_own_bin(Heap& heap, SizeClass size_class) {
    const os::Guard guard(heap.lock);
    return heap.allocate(size_class, kPageUnit);
  }

  void allocate(Heap& heap, Input& input) {
    OpenBin& bin = bins_[input.below(bins_.size())];
    if (!bin.taker || input.below(2) == 0) open(bin, heap, input);
    const bool uses_own_bin = input.below(4) == 0;
    const size_t bytes = shape_of(bin.size_class).block_bytes;
    for (size_t count = 1 + input.size(bytes <= kLargestSmall ? 8 : 4); count != 0 && bin.taker; --count) {
      const size_t faults = fake::faults();
      const auto [block, is_zero] = uses_own_bin ? from_own_bin(heap, bin.size_class) : bin.taker->allocate();
      if (block == 0) return REQUIRE(fake::faults() != faults);
      REQUIRE(block % bin.alignment == 0 && (!is_zero || looks_zero({block, bytes})));
      ledger_.add({block, bytes});
      live_bytes_ += bytes;
    }
  }

  // The frees are heard of, or lose their countdowns, or find `heap` busy. An audit makes up for the last two.
  void free_some(Heap& heap, Input& input) {
    const size_t way = input.below(8);
    const size_t stride = input.below(3);
    size_t place = input.size(11);
    if (way == 7) heap.lock.lock();
    for (size_t count = 1 + input.size(8); count != 0 && !ledger_.empty(); --count, place += stride) {
      const Range block = ledger_.remove(ledger_.pick(place).start);
      live_bytes_ -= block.bytes;
      way == 6 ? put_block_unheard(block.start) : put_block(block.start);
    }
    if (way == 7) heap.lock.unlock();
    if (way >= 6) audit_all_slabs();
  }

  void compare_counts() const {
    audit_all_slabs();
    for (Heap* heap : heaps_) {
      const os::Guard guard(heap->lock);
      heap->report(1);
    }
    REQUIRE(account.live == live_bytes_);
  }

  std::span<Heap* const> heaps_ = three_heaps();
  std::array<OpenBin, 4> bins_;
  Ledger ledger_;
  size_t live_bytes_ = 0;
};

}  // namespace

void drive_heaps(Input input) {
  HeapsModel model;
  while (!input.empty()) model.step(input);
  fake::heal();
  model.finish();
  crosscheck::of_nothing_left();
}

}  // namespace arena::fuzz

#include "calls.hpp"

#include "checker/checker.hpp"
#include "front/blocks.hpp"
#include "front/fast_path.hpp"
#include "front/lifecycle.hpp"
#include "front/slow_call.hpp"
#include "heaps/audit.hpp"
#include "heaps/heaps.hpp"
#include "returning/allowance.hpp"
#include "returning/rounds.hpp"

namespace interleavings {
namespace {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::require;

constexpr size_t kNamedSlots = 32;
std::array<Range, 4 * kNamedSlots> slots;

struct Mark {
  size_t slot;
  size_t inverse;
};

[[gnu::no_sanitize("thread")]] bool overlaps_a_slot(uintptr_t start, size_t bytes) {
  const auto* slot = reinterpret_cast<const Range*>(&slots);
  const Range* const end = slot + sizeof slots / sizeof *slot;
  while (slot != end && (slot->start >= start + bytes || start >= slot->start + slot->bytes)) ++slot;
  return slot != end;
}

void put_in_slot(size_t slot, Range block) {
  require(block.start != 0, "an allocation failed");
  require(!overlaps_a_slot(block.start, block.bytes), "a block was handed out twice");
  slots[slot] = block;
  new (pointer_to(block.start)) Mark{slot, ~slot};
}

// The last write to the block, which its next owner must see.
void* take_from_slot(size_t slot) {
  Mark* mark = pointer_to<Mark>(std::exchange(slots[slot], {}).start);
  require(mark->slot == slot && mark->inverse == ~slot, "a block changed while it was in use");
  *mark = {};
  return mark;
}

template <typename Visit>
void for_each_used_slot(size_t first, Visit visit) {
  for (size_t slot = first; slot < slots.size(); ++slot) {
    if (!slots[slot].empty()) visit(slot);
  }
}

template <typename Visit>
void for_each_slab(Visit visit) {
  spans::for_each_shard([&](const spans::Shard& shard) {
    shard.records.for_each([&](Span& span) {
      if (span.is(SpanKind::kSlab)) visit(span);
    });
  });
}

// The figures that only say how much memory is to go back. Nearly every miss changes one, so that no two would commute.
// `account.waiting` stays in, since the helper's parking depends on it.
void ignore_amounts() {
  const auto ignore_between = [](const void* start, const void* end) {
    checker::ignore(start, address_of(end) - address_of(start));
  };
  ignore_between(&account, &account.waiting);
  ignore_between(&account.waiting + 1, &account + 1);
  checker::ignore(&returning::allowance, sizeof returning::allowance);
  for (const returning::Reserve* reserve : returning::kReserves) checker::ignore(reserve, sizeof *reserve);
  checker::ignore(&spans::limits, sizeof spans::limits);
}

void grow_up() {
  this_thread.seat.youth_spent = UINT32_MAX;
  cycles<0, kSmall>();
  require(this_thread.seat.cache != nullptr, "the set-up gave a thread no cache");
}

void open_gate() {
  if (this_thread.seat.cache != nullptr) const ThreadCache::Stay stay(*this_thread.seat.cache);
}

void pass_exit() {
  lifecycle::enrol();
  checker::end_thread();
}

}  // namespace

// These take the ways that the exported functions take through api/, with no profile and no watch.
void allocate(size_t slot, size_t size) {
  const auto in_full = [size] { return pointer_to(blocks::allocate(size, kBlockAlignment, Fill::kAnything)); };
  const auto miss = [&] { return size > kLargestInSlab ? in_full() : fast::allocate_in(class_of(size), in_full); };
  put_in_slot(slot, {address_of(fast::allocate(size, miss)), size});
}

void allocate(size_t slot, size_t size, PrivateHeap& heap) {
  put_in_slot(slot, {blocks::allocate(heap, size, kBlockAlignment, Fill::kAnything), size});
}

void free(size_t slot) {
  void* block = take_from_slot(slot);
  fast::free(block, [block] { blocks::free(address_of(block)); });
}

void reset(PrivateHeap& heap) {
  for_each_used_slot(0, take_from_slot);
  const SlowCall call(heap.held_bytes());
  heap.reset();
}

void trim() { blocks::trim(); }

void tick() {
  returning::tick();
  while (returning::work()) {
  }
}

void audit() {
  const os::Guard guard(Visit::lock);
  Budget budget = Budget::endless();
  arena::audit::start_anew();
  arena::audit::advance(budget);
}

void start(std::initializer_list<Role> roles, DesignName design_name) {
  checker::ignore(&slots, sizeof slots);
  ignore_amounts();
  settings.design = design_name;
  std::array<char*, 1> no_environment{};
  lifecycle::start(no_environment.data());
  require(settings.design == design_name, "the set-up could not choose the design");
  size_t thread = 0;
  for (const Role role : roles) {
    if (role != Role::kNew) checker::as_thread(thread, role == Role::kGrown ? in_turn<grow_up, trim> : pass_exit);
    ++thread;
  }
  while (thread-- != 0) checker::as_thread(thread, open_gate);
}

Span& span_of(size_t slot) { return blocks::span_of(slots[slot].start); }

void allocate_unnamed(size_t size) {
  const auto* unused = std::find_if(slots.begin() + kNamedSlots, slots.end(), [](Range slot) { return slot.empty(); });
  require(unused != slots.end(), "the scenario has too many blocks");
  allocate(static_cast<size_t>(unused - slots.begin()), size);
}

void fill_slab_of(size_t slot) {
  while (slab_of(slot).count_live() < slab_of(slot).blocks) allocate_unnamed(slots[slot].bytes);
}

void free_unnamed() { for_each_used_slot(kNamedSlots, free); }
void free_all() { for_each_used_slot(0, free); }

void tick_until_idle() {
  for (int ticks = 0; returning::holds_anything(); ++ticks) {
    require(ticks < 16, "the helper would never park");
    tick();
  }
}

void delay_a_free() {
  static bool is_delayed = false;
  for (size_t frees = 0; !is_delayed; ++frees) {
    require(frees < 4 * ThreadCache::kFreesBeforeDelaying, "the set-up could not delay a free");
    checker::as_thread(1, allocates<kSmall, 0>);
    checker::as_thread(0, [] {
      free(0);
      is_delayed = !this_thread.seat.cache->delayed().empty();
    });
  }
  checker::as_thread(1, allocates<kSmall, 0, 1>);
}

void stack_a_block() {
  constexpr size_t kSlot = kNamedSlots - 1;
  allocate(kSlot, kMedium);
  const Flag& flag = slab_of(kSlot).live_flag(slots[kSlot].start);
  free(kSlot);
  require(flag.load(kRelaxed) == State::kCached, "the set-up could not stack a block");
}

void require_all_consistent() {
  Heaps::for_each([](const Heap& heap) { require(heap.is_consistent(), "a heap is inconsistent"); });
  spans::for_each_shard([](const spans::Shard& shard) {
    size_t free_spans = 0;
    shard.records.for_each([&](const Span& span) { free_spans += span.is(SpanKind::kFree) ? 1 : 0; });
    require(free_spans == shard.free.count() && shard.waiting == shard.free.resident_bytes(),
            "a shard is inconsistent");
  });
}

size_t count_slabs() {
  size_t count = 0;
  for_each_slab([&](Span& /*span*/) { ++count; });
  return count;
}

void finish() {
  require_all_consistent();
  for (size_t thread = 0; thread < checker::kMostThreads; ++thread) checker::as_thread(thread, checker::end_thread);
  checker::end_thread();
  free_all();
  require_all_consistent();
  trim();
  require_all_consistent();
  require(count_slabs() == 0, "a block was lost, or an empty slab");
  spans::for_each_shard([](const spans::Shard& shard) {
    size_t free_bytes = 0;
    shard.records.for_each([&](const Span& span) { free_bytes += span.is(SpanKind::kFree) ? span.range.bytes : 0; });
    require(free_bytes == shard.mapped, "a span was lost");
  });
  require(account.used == 0 && account.waiting + account.borrowed + account.in_caches + account.loose == 0,
          "the account is off");
}

void finish_idle() {
  tick_until_idle();
  for_each_slab([](const Span& span) {
    require(overlaps_a_slot(span.range.start, span.range.bytes), "an idle process keeps a slab without a live block");
  });
  finish();
}

}  // namespace interleavings

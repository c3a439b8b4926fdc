#include "calls.hpp"

#include <sys/single_threaded.h>

#include "checker/checker.hpp"
#include "front/blocks.hpp"
#include "front/fast_path.hpp"
#include "front/lifecycle.hpp"
#include "front/slow_call.hpp"
#include "heaps/active.hpp"
#include "returning/allowance.hpp"
#include "returning/rounds.hpp"

namespace interleavings {
namespace {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::require;

std::array<Range, 32> slots;

// The words where the allocator keeps links and parcels.
struct Mark {
  size_t slot;
  size_t inverse;
};

template <typename Visit>
void for_each_heap(Visit visit) {
  ThreadHeaps::for_each(visit);
  shared_heaps::for_each(visit);
}

void require_all_consistent() {
  for_each_heap([](const Heap& heap) { require_consistent(heap); });
  spans::for_each_shard([](const spans::Shard& shard) { require_consistent(shard); });
}

// Nothing but a round would ever find what such a heap holds. One that is under way has taken some off the stack.
void require_all_in_reach() {
  for_each_heap([](const Heap& heap) {
    require(heap.inbox.empty() || heap.is_active, "a block was lost in the inbox of a heap that is not active");
    const Heap* stacked = active::newest;
    while (stacked != nullptr && stacked != &heap) stacked = stacked->next_active;
    require(heap.is_active == (stacked != nullptr) || returning::rounds::is_pending(), "an active heap was lost");
  });
}

// Once all threads have ended and all is freed, `tiered` has a block nowhere but in an inbox, even without a trim.
void require_nothing_stranded() {
  for (bool has_collected = true; std::exchange(has_collected, false);) {
    for_each_heap([&](Heap& heap) {
      Budget budget = Budget::endless();
      has_collected = has_collected || !heap.inbox.empty();
      heap.collect(budget);
    });
  }
  for_each_heap([](const Heap& heap) {
    heap.for_each_slab([](const Slab& slab) { require(slab.used == 0, "a block was lost"); });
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
  checker::ignore(&returning::reserve, sizeof returning::reserve);
  checker::ignore(&terms.lendable, sizeof terms.lendable);
}

void grow_up() {
  this_thread.seat.youth_spent = UINT32_MAX;
  allocate(0, kSmall);
  free(0);
  require(this_thread.seat.heap != nullptr, "the set-up gave a thread no heap");
  this_thread.seat.heap->gather_at_once();
}

void pass_exit() {
  lifecycle::enrol();
  checker::end_thread();
}

}  // namespace

// These two take the ways that malloc and free take through api/, with no profile and no watch.
void allocate(size_t slot, size_t size) {
  const auto miss = [size] {
    const uintptr_t block = size > kLargestSmall && size <= kLargestInSlab ? fast::allocate(class_of(size)).block : 0;
    return pointer_to(block != 0 ? block : blocks::allocate(size, kBlockAlignment, Fill::kAnything));
  };
  const Range block{address_of(fast::allocate(size, miss)), size};
  require(block.start != 0, "an allocation failed");
  for (const Range other : slots) require(block.overlap(other).empty(), "a block was handed out twice");
  slots[slot] = block;
  new (pointer_to(block.start)) Mark{slot, ~slot};
}

void free(size_t slot) {
  Mark* mark = pointer_to<Mark>(std::exchange(slots[slot], {}).start);
  require(mark->slot == slot && mark->inverse == ~slot, "a block changed while it was in use");
  *mark = {};
  const auto in_full = [mark] { blocks::free(address_of(mark)); };
  fast::free(mark, [&] { fast::turn_to(mark) ? fast::free(mark, in_full) : in_full(); });
}

void send_outbox() {
  const SlowCall call;
  const ThreadHeap::Stay stay(*this_thread.seat.heap);
  Budget budget;
  this_thread.seat.heap->flush_all(budget);
}

void trim() { blocks::trim(); }

void tick() {
  returning::tick();
  while (returning::work()) {
  }
}

void start(std::initializer_list<Role> roles, DesignName design_name) {
  checker::ignore(&slots, sizeof slots);
  ignore_amounts();
  __libc_single_threaded = 0;
  settings.design = design_name;
  std::array<char*, 1> no_environment{};
  lifecycle::start(no_environment.data());
  require(settings.design == design_name, "the set-up could not choose the design");
  size_t thread = 0;
  for (const Role role : roles) {
    if (role != Role::kNew) checker::as_thread(thread, role == Role::kGrown ? grow_up : pass_exit);
    ++thread;
  }
}

void free_all() {
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot].empty()) free(slot);
  }
}

void require_consistent(const Heap& heap) { require(heap.is_consistent(), "a heap is inconsistent"); }

void require_consistent(const spans::Shard& shard) {
  size_t free_bytes = 0;
  for (const SpanRecords::Page* page = shard.records.newest_page(); page != nullptr; page = page->older) {
    for (const Span& span : page->spans) free_bytes += span.is(SpanKind::kFree) ? span.range.bytes : 0;
  }
  require(free_bytes == shard.free.bytes() && shard.waiting == shard.free.resident_bytes(), "a shard is inconsistent");
}

void finish() {
  require_all_consistent();
  require_all_in_reach();
  for (size_t thread = 0; thread < checker::kMostThreads; ++thread) checker::as_thread(thread, checker::end_thread);
  checker::end_thread();
  free_all();
  require_all_in_reach();
  if (settings.design == DesignName::kTiered) require_nothing_stranded();
  require_all_consistent();
  trim();
  require_all_consistent();
  for_each_heap([](const Heap& heap) {
    require(heap.inbox.empty(), "a block was lost in an inbox");
    heap.for_each_slab([](const Slab&) { checker::fail("a block was lost, or an empty slab"); });
  });
  spans::for_each_shard([](const spans::Shard& shard) { require(shard.used() == 0, "a span was lost"); });
  require(account.used == 0 && account.waiting == 0 && account.in_heaps() == 0, "the account is off");
}

}  // namespace interleavings

#include "calls.hpp"

#include "checker/checker.hpp"
#include "designs/blocks.hpp"
#include "designs/fast_path.hpp"
#include "designs/lifecycle.hpp"
#include "designs/locked_heap.hpp"
#include "designs/upkeep.hpp"
#include "spans/spans.hpp"

namespace interleavings {
namespace {

using namespace arena;  // NOLINT(google-build-using-namespace)
using checker::require;

std::array<Range, 16> slots;

// The words where the allocator keeps links and parcels.
struct Mark {
  size_t slot;
  size_t inverse;
};

template <typename Visit>
void for_each_heap(Visit visit) {
  for_each_thread_heap(visit);
  for (LockedHeap* heap = &global_heap; heap != nullptr; heap = heap->following()) visit(*heap);
}

void require_consistent() {
  for_each_heap([](const Heap& heap) { require(heap.is_consistent(), "a heap is inconsistent"); });
}

void require_unused(const Heap& heap) { require(heap.used_bytes() == 0 && heap.inbox.empty(), "a block was lost"); }

void grow_up() {
  this_thread.youth_spent = UINT32_MAX;
  allocate(0, kSmall);
  free(0);
  require(this_thread.heap != nullptr, "the set-up gave a thread no heap");
}

void pass_exit() {
  lifecycle::enrol();
  checker::end_thread();
}

}  // namespace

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
  fast::free(mark, [mark] { blocks::free(address_of(mark)); });
}

void send_outbox() {
  const ThreadHeap::Stay stay(*this_thread.heap);
  this_thread.heap->flush();
}

void start(std::initializer_list<Role> roles, DesignName design_name) {
  checker::ignore(&slots, sizeof slots);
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

void finish() {
  require_consistent();
  for (size_t thread = 0; thread < checker::kMostThreads; ++thread) checker::as_thread(thread, checker::end_thread);
  checker::end_thread();
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot].empty()) free(slot);
  }
  if (settings.design == DesignName::kTiered) for_each_heap(require_unused);  // it strands nothing, even for a while
  upkeep::trim();
  require_consistent();
  for_each_heap(require_unused);
  require(spans::totals().free_bytes == spans::totals().mapped_bytes, "a span was lost");
}

}  // namespace interleavings

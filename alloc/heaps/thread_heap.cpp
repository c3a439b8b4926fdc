#include "heaps/thread_heap.hpp"

#include "heaps/active.hpp"
#include "heaps/shared_heap.hpp"
#include "spans/bookkeeping.hpp"

namespace arena {
namespace {

// Slabs change hands far more often than spans do, so the global heap has more shards. Still more would lengthen the
// search through them that comes before each new slab.
constexpr size_t kGlobalShards = 2 * spans::kShards;

void post(Mail& mail) {
  send(*mail.owner, mail.chain);
  mail = {};
}

}  // namespace

// The note comes first, so that a visitor with more to do makes way.
void ThreadHeap::wake() {
  leave();
  has_woken = true;
  reopen();
  active::add_held(*this);
}

Allocation ThreadHeap::allocate(SizeClass size_class) {
  if (bin(size_class).empty()) {
    Budget budget(Budget::kSlice / 2);
    if (!inbox.empty()) collect(budget);
    if (const Supply supply = take(size_class); supply.run.blocks != 0) refill(size_class, supply);
  }
  return bin(size_class).allocate();
}

Allocation ThreadHeap::allocate_from_new_slab(SizeClass size_class) {
  const Slab::Made made = add_slab(size_class);
  if (made.slab == nullptr) return {};
  large_cache_.give_way(made.new_bytes);
  Budget budget(Budget::kSlice / 4);
  large_cache_.release(subtract_or_zero(large_cache_.bytes(), 2 * made.new_bytes), budget);
  refill(size_class, take(size_class));
  return bin(size_class).allocate();
}

// Free memory is used before new memory is. Twice the bytes, since spans that are not neighbours do not merge.
void ThreadHeap::note_new_large(bool has_missed_cache, size_t new_bytes) {
  if (has_missed_cache) {
    empties_.give_way(new_bytes);
    large_cache_.note_miss();
  }
  if (new_bytes == 0) return;
  Budget budget(Budget::kSlice / 4 + price::of_pages(new_bytes));
  large_cache_.release(subtract_or_zero(large_cache_.bytes(), 2 * new_bytes), budget);
  release_empties_down_to(empties_.left_after(new_bytes), budget);
}

void ThreadHeap::take_back(Slab& slab, uintptr_t block) {
  look_at(block);
  if (Heap& owner = *slab.owner.load(kAcquire); &owner != this) {
    owner.kind == HeapKind::kShared ? shared_heaps::free(slab, block)
                                    : static_cast<void>(send_home(slab, block, owner));
    return;
  }
  if (link::is_marked(block) || (page_map::route_of(block).load(kRelaxed) & kCareful) != 0)
    look_for_parcels(slab, block);
  if (free(slab, block)) on_alarm(slab);
}

// A block that may be free already goes at once, so that its heap finds out before it hands the block out again. So do
// the first few of each tick, since a gathered block has no mark by which a second free could tell.
bool ThreadHeap::send_home(Slab& slab, uintptr_t block, Heap& owner) {
  const bool is_suspect = link::is_marked(block);
  if (!is_suspect && slabs == Slabs::kPassedOn && try_keep_foreign(slab, block)) return false;
  if (const uint8_t tick = terms.tick; std::exchange(counted_at_, tick) != tick) sent_singly_ = 0;
  if (is_suspect || sent_singly_ < kSentSingly) [[unlikely]] {
    if (!is_suspect) ++sent_singly_;
    send_block(slab, block);
    return true;
  }
  Mail* mail = outbox_.add(block, slab, owner);
  if (mail != nullptr) post(*mail);
  return mail != nullptr;
}

bool ThreadHeap::flush_all(Budget& budget) {
  outbox_.flush(post);
  return flush(budget);
}

bool ThreadHeap::release_caches(Age age, Budget& budget) {
  const auto ticks = static_cast<uint8_t>(terms.tick - aged_at);
  if (age == Age::kAny || ticks != 0) large_cache_.shrink(ticks > 1 ? Age::kAny : age);
  const bool has_released_empties = release_empties(age, budget);
  return large_cache_.release(large_cache_.room(), budget) && has_released_empties;
}

bool ThreadHeap::pass_slabs_on(Leaving leaving, Budget& budget) {
  constexpr size_t kAtOnce = 32;  // more would hold the global heap's lock for longer
  size_t index = 0;
  const auto next = [&]() -> Slab* {
    for (; index < kClasses; ++index) {
      if (Slab* slab = slab_with_room(static_cast<SizeClass>(index))) return slab;
    }
    return leaving == Leaving::kForGood ? any_full_slab() : nullptr;
  };
  for (Slab* slab = next(); slab != nullptr && !budget.is_spent(); budget.spend(kAtOnce * price::kSpan)) {
    SharedHeap& global = shared_heaps::get(global_shard);
    const os::Guard guard(global.lock);
    for (size_t count = 0; slab != nullptr && count < kAtOnce; ++count, slab = next()) hand_over(*slab, global);
    global.report(0);
    active::add_held(global);
  }
  report(0);
  return next() == nullptr;
}

// ---- ThreadHeaps ----

// Threads often start together, so its page faults are taken before the lock.
ThreadHeap* ThreadHeaps::make(Slabs slabs, Route tag) {
  constexpr size_t kMostHeaps = UINT32_MAX / kTagStep - 1;  // each has a tag of its own
  auto* heap = made < kMostHeaps ? bookkeeping::make<ThreadHeap>() : nullptr;
  const size_t number = heap == nullptr ? 0 : made.add(1);
  if (heap == nullptr || number > kMostHeaps) return nullptr;
  heap->kind = HeapKind::kThread;
  heap->shard = (number - 1) % spans::kShards;
  heap->global_shard = (number - 1) % kGlobalShards;
  heap->tag = tag != 0 ? tag : static_cast<Route>(number * kTagStep);
  heap->slabs = slabs;
  if (slabs == Slabs::kKept) heap->empties_.hoard();
  heap->prepare(heap->tag, settings.helper_thread == HelperThread::kOff);
  page_map::anchor(address_of(heap));
  heap->look_at(page_map::origin.load(kRelaxed));

  const os::Guard guard(registry_lock);
  heap->older = newest.load(kRelaxed);
  newest.store(heap, kRelease);
  return heap;
}

ThreadHeap* ThreadHeaps::attach(Slabs slabs, Route tag) {
  ThreadHeap* heap = nullptr;
  if (has_spare()) {
    const os::Guard guard(registry_lock);
    heap = spare;
    if (heap != nullptr) spare = heap->next_spare_;
  }
  if (heap == nullptr) heap = make(slabs, tag);
  if (heap == nullptr) return nullptr;
  heap->owned_in_.store(current_generation + 1U, kRelease);
  heap->aged_at = terms.tick + 0;
  attached.add(1);
  return heap;
}

// The inbox stays open. A parcel that comes late is sent on by the heap's next thread, or by a visitor.
void ThreadHeaps::detach(ThreadHeap& heap) {
  {
    const ThreadHeap::Stay stay(heap);
    Budget budget = Budget::endless();
    heap.flush_all(budget);
    Budget slice;  // a busy sender must not keep the thread from ending
    heap.collect(slice);
    if (heap.slabs == Slabs::kPassedOn) {
      heap.pass_slabs_on(ThreadHeap::Leaving::kForGood, budget);
      heap.release_caches(Age::kAny, budget);
    }
    heap.report(0);
  }
  heap.close_own();
  heap.has_woken = false;
  heap.owned_in_.store(0, kRelease);
  attached.subtract(1);
  const os::Guard guard(registry_lock);
  heap.next_spare_ = spare;
  spare = &heap;
}

void ThreadHeaps::after_fork_in_child() {
  if (registry_lock.reclaim()) spare = nullptr;
}

void ThreadHeaps::give_up_barred_spares() {
  ThreadHeap* heap = spare;
  for (spare = nullptr; heap != nullptr;) {
    ThreadHeap& each = *std::exchange(heap, heap->next_spare_);
    if (each.is_barred()) {
      each.owned_in_.store(UINT32_MAX, kRelaxed);  // which no generation is, so it counts as inherited
    } else {
      each.next_spare_ = spare;
      spare = &each;
    }
  }
}

// The other threads' heaps are of an earlier generation now, and so have no owner.
ThreadHeap* ThreadHeaps::inherit(ThreadHeap* own) {
  attached.take();
  if (own == nullptr || own->is_barred()) return nullptr;
  own->owned_in_.store(current_generation + 1U, kRelease);
  attached.add(1);
  return own;
}

}  // namespace arena

#include "designs/delivery.hpp"

#include "designs/locked_heap.hpp"
#include "designs/visits.hpp"

namespace arena::delivery {
namespace {

// Blocks that wait for a sleeping owner serve nobody, so at some point their sender goes in and puts them back. Less
// patience would have senders interrupt a producer that is merely behind.
constexpr size_t kBacklog = 4 * kMiB;
constexpr size_t kSleepersBacklog = 256 * kKiB;

[[gnu::tls_model("initial-exec")]] constinit thread_local size_t bytes_sent = 0;

// The helper will come by within a tick, so a visit is tried only when the backlog passes a step.
void limit_backlog_with_helper(ThreadHeap& owner, size_t waiting, size_t added) {
  const bool passed_a_step = waiting >= kSleepersBacklog && waiting % kSleepersBacklog < added + Inbox::kUnit;
  if (passed_a_step && (waiting >= kBacklog || !owner.is_open())) visits::clear_backlog(owner);
}

// Nobody else may come, and each scattered block pins a page. So a sleeper gets no backlog at all, and to find the
// sleepers, the sender counts what it has sent to all owners together.
void limit_backlog_alone(ThreadHeap& owner, size_t added) {
  if (!owner.is_open()) return visits::clear_backlog(owner);
  bytes_sent += added;
  if (bytes_sent < kBacklog) return;
  bytes_sent = 0;
  visits::clear_all_backlogs();
}

bool try_send(Heap& owner, const Chain& chain) {
  const bool is_threads = owner.kind == HeapKind::kThread;  // a private heap may be gone once the chain is in
  const std::optional<size_t> waiting = owner.inbox.add(chain);
  if (!waiting || !is_threads) return waiting.has_value();
  if (helper_is_running.load(kRelaxed)) {
    limit_backlog_with_helper(static_cast<ThreadHeap&>(owner), *waiting, chain.bytes());
  } else {
    limit_backlog_alone(static_cast<ThreadHeap&>(owner), chain.bytes());
  }
  return true;
}

bool try_put(LockedHeap& owner, Slab& slab, Run run) {
  const os::Guard guard(owner.lock);
  if (slab.owner.load(kRelaxed) != &owner) return false;  // a thread adopted the slab while we waited
  owner.put(slab, run);
  owner.sweep_if_due();
  return true;
}

// Under one hold of the lock, for all but the runs whose slabs have another owner.
void put_all(LockedHeap& heap, const Chain& chain) {
  Chain strays;
  {
    const os::Guard guard(heap.lock);
    Chain::unpack(chain.first(), [&](Slab& slab, Run run) {
      slab.owner.load(kRelaxed) == &heap ? heap.put(slab, run) : strays.add(run, slab.shape().block_bytes);
    });
    heap.sweep_if_due();
  }
  Chain::unpack(strays.first(), deliver);
}

}  // namespace

// The run keeps its slab from being released. A turn of the loop fails only when the slab has just changed hands.
void deliver(Slab& slab, Run run) {
  for (;;) {
    Heap& owner = *slab.owner.load(kAcquire);
    if (owner.kind == HeapKind::kLocked) {
      if (try_put(static_cast<LockedHeap&>(owner), slab, run)) return;
    } else {
      Chain chain;
      chain.add(run, slab.shape().block_bytes);
      if (try_send(owner, chain)) return;
    }
  }
}

void send(Heap& owner, Chain chain) {
  if (owner.kind == HeapKind::kLocked) return put_all(static_cast<LockedHeap&>(owner), chain);
  if (!try_send(owner, chain)) put_all(global_heap, chain);
}

}  // namespace arena::delivery

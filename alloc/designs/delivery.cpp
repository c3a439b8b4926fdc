#include "designs/delivery.hpp"

#include "designs/locked_heap.hpp"
#include "designs/visits.hpp"

namespace arena::delivery {
namespace {

// With this much waiting for it, the owner may be asleep, and the sender goes in to put the blocks back. Less would
// have senders interrupt a producer that is merely behind. One that is known to sleep is visited sooner, and a
// visit is tried only when the backlog passes a multiple of that.
constexpr size_t kBacklog = 4 * kMiB;
constexpr size_t kSleepersBacklog = 256 * kKiB;

bool try_send(Heap& owner, const Chain& chain) {
  const bool is_threads = owner.kind == HeapKind::kThread;  // a private heap may be gone once the chain is in
  const std::optional<size_t> waiting = owner.inbox.add(chain);
  if (waiting && is_threads && *waiting % kSleepersBacklog < chain.bytes() + Inbox::kUnit &&
      *waiting >= kSleepersBacklog) {
    auto& heap = static_cast<ThreadHeap&>(owner);
    if (*waiting >= kBacklog || !heap.is_open()) visits::clear_backlog(heap);
  }
  return waiting.has_value();
}

bool try_put(LockedHeap& owner, Slab& slab, Run run) {
  const os::Guard guard(owner.lock);
  if (slab.owner.load(kRelaxed) != &owner) return false;  // a thread adopted the slab while we waited
  owner.put(slab, run);
  owner.sweep_if_due();
  return true;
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
  if (!try_send(owner, chain)) Chain::unpack(chain.first(), deliver);
}

}  // namespace arena::delivery

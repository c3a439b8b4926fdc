#include "heaps/global_heap.hpp"

#include "heaps/heaps.hpp"
#include "os/cores.hpp"

namespace arena::global_heap {
namespace {

// The shards that serve calls without a bin each hold a slab of every size. So they are no more than the cores on which
// threads have met at their locks: with more, preempted threads would come to hold one each.
constexpr size_t kLeastShared = 2;

constinit std::array<Atomic<Heap*>, kShards> shards{};
constinit Atomic<uint64_t> cores_seen{0};  // a bit for each; relaxed, as it orders nothing

// For each class, a bit for each shard. Relaxed: whoever acts on one takes that shard's lock, and looks again.
constinit std::array<Atomic<uint64_t>, kClasses> offers_of_class{};

Heap* shard_at(size_t number) { return Heaps::in(shards[number], HeapKind::kGlobal, number); }

// The first that is free, starting with the one that stands for the thread's core. Else it waits for the next in turn:
// a thread that sleeps there lets the preempted holder run.
Heap* lock_another(uint16_t& last_shard) {
  const uint64_t core = bit(os::present_core() % kShards);
  if ((cores_seen.load(kRelaxed) & core) == 0) cores_seen.fetch_or(core, kRelaxed);
  const size_t count = std::max(count_cores(), kLeastShared);
  const size_t first = count_bits(cores_seen.load(kRelaxed) & (core - 1));
  for (size_t step = 0; step < count; ++step) {
    const size_t number = (first + step) % count;
    Heap* shard = number == last_shard ? nullptr : shard_at(number);
    if (shard == nullptr || !shard->lock.try_lock()) continue;
    last_shard = static_cast<uint16_t>(number);
    return shard;
  }
  last_shard = static_cast<uint16_t>((last_shard + 1U) % count);
  Heap* shard = shard_at(last_shard);
  if (shard != nullptr) shard->lock.lock();
  return shard;
}

}  // namespace

Heap* home_for(size_t cache_number) { return shard_at(kLeastShared + cache_number % (kShards - kLeastShared)); }

// Runs of one block, so that the lowest free block always comes first and the fewest pages are touched.
Allocation allocate(SizeClass size_class, uint16_t& last_shard) {
  Heap* shard = shard_at(last_shard);
  if (shard != nullptr && !shard->lock.try_lock()) shard = lock_another(last_shard);
  if (shard == nullptr) return {};
  const Allocation allocation = shard->allocate(size_class, 0);
  shard->lock.unlock();
  return allocation;
}

size_t count_cores() { return count_bits(cores_seen.load(kRelaxed)); }

size_t shared_bins_bytes() {
  size_t bytes = 0;
  for (size_t number = 0; number < kLeastShared; ++number) {
    if (const Heap* shard = shards[number].load(kAcquire)) bytes += shard->own_bins_bytes();
  }
  return bytes;
}

void set_offer(SizeClass size_class, size_t shard, bool offers) {
  Atomic<uint64_t>& word = offers_of_class[index_of(size_class)];
  offers ? word.fetch_or(bit(shard), kRelaxed) : word.fetch_and(~bit(shard), kRelaxed);
}

// Each starts its search after itself, so that they do not all meet at one lock.
Heap* shard_that_offers(SizeClass size_class, size_t own) {
  const uint64_t others = offers_of_class[index_of(size_class)].load(kRelaxed) & ~bit(own);
  if (others == 0) return nullptr;
  return shards[(own + lowest_bit(std::rotr(others, static_cast<int>(own)))) % kShards].load(kAcquire);
}

}  // namespace arena::global_heap

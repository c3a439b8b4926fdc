#include "caches/thread_caches.hpp"

#include "heaps/heaps.hpp"
#include "spans/bookkeeping.hpp"

namespace arena {

// Threads often start together, so its page faults are taken before the lock.
ThreadCache* ThreadCaches::make(Furnish furnish) {
  auto* cache = bookkeeping::make<ThreadCache>();
  if (cache == nullptr || !furnish(*cache, made.add(1) - 1)) return nullptr;
  const os::Guard guard(registry_lock);
  cache->older = newest.load(kRelaxed);
  newest.store(cache, kRelease);
  return cache;
}

ThreadCache* ThreadCaches::attach(Furnish furnish) {
  ThreadCache* cache = nullptr;
  if (has_spare()) {
    const os::Guard guard(registry_lock);
    cache = spare;
    if (cache != nullptr) spare = cache->next_spare_;
  }
  if (cache == nullptr) cache = make(furnish);
  if (cache == nullptr) return nullptr;
  cache->owned_in_.store(current_generation + 1U, kRelease);
  cache->flushed_at = current_tick + 0;
  attached.add(1);
  return cache;
}

void ThreadCaches::detach(ThreadCache& cache) {
  {
    const ThreadCache::Stay stay(cache);
    Budget budget = Budget::endless();
    cache.flush(Age::kAny, budget);
  }
  cache.close_own();
  cache.has_woken = false;
  cache.owned_in_.store(0, kRelease);
  attached.subtract(1);
  const os::Guard guard(registry_lock);
  cache.next_spare_ = spare;
  spare = &cache;
}

void ThreadCaches::inherit(ThreadCache* own) {
  attached.take();
  if (own == nullptr) return;
  own->owned_in_.store(current_generation + 1U, kRelease);
  attached.add(1);
}

}  // namespace arena

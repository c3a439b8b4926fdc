// All threads' caches there are.
#pragma once

#include "caches/thread_cache.hpp"

namespace arena {

class ThreadCaches {
 public:
  // Gives a new cache its home, which depends on the design. False if memory ran out.
  using Furnish = bool (*)(ThreadCache& cache, size_t number);

  // A spare cache or a new one, for the calling thread. Null if memory ran out.
  static ThreadCache* attach(Furnish furnish);

  // The calling thread ends.
  static void detach(ThreadCache& cache);

  // In the child of a fork, where the other threads' caches have no owner any more. `own` may be null.
  static void inherit(ThreadCache* own);

  // In the child of a fork that has torn the registry.
  static void forget_spares() { spare = nullptr; }

  static bool has_spare() { return spare != nullptr; }

  template <typename Visit>
  static void for_each(Visit visit) {
    for (ThreadCache* cache = newest.load(kAcquire); cache != nullptr; cache = cache->older) visit(*cache);
  }

  // Stored with release, to pair with the acquire in for_each().
  static inline constinit Atomic<ThreadCache*> newest{nullptr};
  static inline constinit Sum made;
  static inline constinit Sum attached;

 private:
  static ThreadCache* make(Furnish furnish);

  static inline constinit Relaxed<ThreadCache*> spare;  // under the registry's lock
};

}  // namespace arena

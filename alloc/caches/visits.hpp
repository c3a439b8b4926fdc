// Entering the cache of another thread. gate.hpp has the protocol.
#pragma once

#include "caches/thread_cache.hpp"

namespace arena {

class [[nodiscard]] Visit {
 public:
  enum class Outcome : uint8_t {
    kOwnerIsInside,
    kUnfenced,  // the kernel would not fence the owner, or must not be asked. The visitor has only the gate's lock
    kEntered,
  };

  // Held by whoever closes gates or visits. An allocating thread only ever tries it.
  static inline constinit os::Lock<os::Rank::kVisit> lock;

  // The rest need that lock.

  // So that the owner's next call shows that it is awake.
  static void close(ThreadCache& cache);

  // The gate stays closed afterwards. `cache` is not the caller's own.
  explicit Visit(ThreadCache& cache);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  [[nodiscard]] Outcome outcome() const { return outcome_; }

 private:
  ThreadCache& cache_;
  bool is_barred_ = false;
  Outcome outcome_ = Outcome::kOwnerIsInside;
};

}  // namespace arena

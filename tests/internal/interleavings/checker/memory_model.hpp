// C++'s relaxed, acquire and release orders, and the pair of fences that membarrier makes.
//
// A load may return any earlier store that its thread is not known to have seen overwritten. That includes all that
// store buffers do. Left out: stores to one word taking effect in another order than they ran, a load returning a store
// that has yet to run, and a compare-exchange that fails spuriously or on a stale value.
//
// A sequentially consistent operation counts as acquire and release only, so nothing passes that relies on more.
//
// Two plain accesses that nothing orders are a fault. So only atomic operations need to be interleaved.
#pragma once

#include <atomic>

#include "checker/search.hpp"

namespace checker {

class MemoryModel {
 public:
  enum class Access : uint8_t { kRead, kWrite };

  void start_run();

  // In these, `latest` is what the word holds in real memory.
  uint64_t load(size_t thread, const void* word, uint64_t latest, std::memory_order order, Search& search);
  void load_latest(size_t thread, const void* word, uint64_t latest, std::memory_order order);
  void store(size_t thread, const void* word, uint64_t latest, std::memory_order order, Time step);
  void modify(size_t thread, const void* word, uint64_t latest, std::memory_order order, Time step);

  // A compiler's fence and a membarrier order each other's threads, whichever comes first. Two of the former do not.
  void light_fence(size_t thread);
  void heavy_fence(size_t thread);

  // All that the one thread has done so far happens before the other's next step: it has started it, or was joined.
  void order(size_t earlier, size_t later);

  // False for a data race.
  bool touch(size_t thread, uintptr_t address, size_t bytes, Access access);

  [[nodiscard]] bool has_loaded_stale() const { return has_loaded_stale_; }

 private:
  struct Store {
    uint64_t value = 0;  // filled in when the next store comes
    Time step = 0;
    Clock released{};
    Clock seen{};  // when each thread first read or wrote it
  };

  struct History {
    size_t run = 0;
    std::vector<Store> stores;
  };

  // The last plain accesses to each of 8 bytes.
  struct Touches {
    size_t run = 0;
    std::array<Clock, 8> read{};
    std::array<Clock, 8> written{};
  };

  std::vector<Store>& stores_to(const void* word, uint64_t latest);
  void observe(size_t thread, Store& store, std::memory_order order);
  void publish(size_t thread, Clock& to);
  [[nodiscard]] bool is_known_seen(size_t thread, const Store& store) const;

  size_t run_ = 0;
  bool has_loaded_stale_ = false;
  std::array<Clock, kMostThreads> clocks_{};  // what happens before each thread's next step
  Clock light_fences_{};
  Clock heavy_fences_{};
  std::unordered_map<const void*, History> histories_;
  std::unordered_map<uintptr_t, Touches> touches_;
};

}  // namespace checker

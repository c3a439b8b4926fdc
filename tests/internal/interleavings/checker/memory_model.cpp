#include "checker/memory_model.hpp"

namespace checker {
namespace {

bool acquires(std::memory_order order) {
  return order != std::memory_order_relaxed && order != std::memory_order_release;
}

bool releases(std::memory_order order) { return order >= std::memory_order_release; }

bool covers(const Clock& clock, const Clock& other) { return std::ranges::equal(clock, other, std::greater_equal{}); }

}  // namespace

void MemoryModel::start_run() {
  ++run_;
  has_loaded_stale_ = false;
  clocks_ = {};
  for (size_t thread = 0; thread < kMostThreads; ++thread) clocks_[thread][thread] = 1;
  light_fences_ = heavy_fences_ = {};
}

std::vector<MemoryModel::Store>& MemoryModel::stores_to(const void* word, uint64_t latest) {
  History& history = histories_[word];
  if (history.run != run_) history.stores.assign(1, {});
  history.run = run_;
  history.stores.back().value = latest;
  return history.stores;
}

void MemoryModel::observe(size_t thread, Store& store, std::memory_order order) {
  if (store.seen[thread] == 0) store.seen[thread] = clocks_[thread][thread];
  if (acquires(order)) join(clocks_[thread], store.released);
}

void MemoryModel::publish(size_t thread, Clock& to) {
  join(to, clocks_[thread]);
  ++clocks_[thread][thread];
}

bool MemoryModel::is_known_seen(size_t thread, const Store& store) const {
  for (size_t other = 0; other < kMostThreads; ++other) {
    if (store.seen[other] != 0 && store.seen[other] <= clocks_[thread][other]) return true;
  }
  return false;
}

uint64_t MemoryModel::load(size_t thread, const void* word, uint64_t latest, std::memory_order order, Search& search) {
  std::vector<Store>& stores = stores_to(word, latest);
  size_t oldest = stores.size() - 1;
  if (!search.will_overtake(stores.back().step)) {  // else that other run reads the older values
    while (oldest != 0 && !is_known_seen(thread, stores[oldest])) --oldest;
  }
  const size_t age = search.choose_departure(stores.size() - oldest);
  has_loaded_stale_ = has_loaded_stale_ || age != 0;
  Store& store = stores[stores.size() - 1 - age];
  observe(thread, store, order);
  return store.value;
}

void MemoryModel::load_latest(size_t thread, const void* word, uint64_t latest, std::memory_order order) {
  observe(thread, stores_to(word, latest).back(), order);
}

void MemoryModel::store(size_t thread, const void* word, uint64_t latest, std::memory_order order, Time step) {
  Store& store = stores_to(word, latest).emplace_back(Store{.step = step});
  observe(thread, store, std::memory_order_relaxed);
  if (releases(order)) publish(thread, store.released);
}

// It passes on what the store before it released.
void MemoryModel::modify(size_t thread, const void* word, uint64_t latest, std::memory_order order, Time step) {
  std::vector<Store>& stores = stores_to(word, latest);
  observe(thread, stores.back(), order);
  store(thread, word, latest, order, step);
  join(stores.back().released, stores[stores.size() - 2].released);
}

void MemoryModel::light_fence(size_t thread) {
  publish(thread, light_fences_);
  join(clocks_[thread], heavy_fences_);
}

void MemoryModel::heavy_fence(size_t thread) {
  join(clocks_[thread], light_fences_);
  publish(thread, heavy_fences_);
}

void MemoryModel::order(size_t earlier, size_t later) { publish(earlier, clocks_[later]); }

bool MemoryModel::touch(size_t thread, uintptr_t address, size_t bytes, Access access) {
  const Clock& clock = clocks_[thread];
  for (const uintptr_t end = address + bytes; address < end;) {
    Touches& touches = touches_[address / 8];
    if (touches.run != run_) touches = {.run = run_};
    for (size_t byte = address % 8; byte < 8 && address < end; ++byte, ++address) {
      if (!covers(clock, touches.written[byte])) return false;
      if (access == Access::kWrite && !covers(clock, touches.read[byte])) return false;
      (access == Access::kWrite ? touches.written : touches.read)[byte][thread] = clock[thread];
    }
  }
  return true;
}

}  // namespace checker

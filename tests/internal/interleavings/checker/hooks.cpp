// What instrumented code calls at each access to memory.
#include <utility>

#include "checker/program_memory.hpp"
#include "checker/scheduler.hpp"

#define CALLER __builtin_return_address(0)

namespace checker {
namespace {

using Access = MemoryModel::Access;
using Order = std::memory_order;

template <typename T>
std::optional<scheduler::Turn> await(Step::Kind kind, const T* word, const void* code) {
  if (!program_memory::is_shared(arena::address_of(word))) return std::nullopt;
  return scheduler::await({kind, word, code});
}

// An atomic operation races only with a plain write, such as a constructor's.
template <typename T>
void check_constructed(const T* word, const void* code) {
  scheduler::touch(word, sizeof(T), Access::kRead, code);
}

template <typename T>
T load(const T* word, Order order, const void* code) {
  const auto turn = await(Step::kRead, word, code);
  check_constructed(word, code);
  return turn ? static_cast<T>(turn->model.load(turn->thread, word, *word, order, turn->search)) : *word;
}

template <typename T>
void store(T* word, T value, Order order, const void* code) {
  const auto turn = await(Step::kWrite, word, code);
  check_constructed(word, code);
  if (turn) turn->model.store(turn->thread, word, *word, order, turn->search.now());
  *word = value;
}

template <typename T, typename Change>
T modify(T* word, Change change, Order order, const void* code) {
  const auto turn = await(Step::kWrite, word, code);
  check_constructed(word, code);
  if (turn) turn->model.modify(turn->thread, word, *word, order, turn->search.now());
  return std::exchange(*word, static_cast<T>(change(*word)));
}

// It conflicts like a write even when it fails.
template <typename T>
bool compare_exchange(T* word, T& expected, T value, Order order, Order on_failure, const void* code) {
  const auto turn = await(Step::kWrite, word, code);
  check_constructed(word, code);
  if (*word != expected) {
    if (turn) turn->model.load_latest(turn->thread, word, *word, on_failure);
    expected = *word;
    return false;
  }
  if (turn) turn->model.modify(turn->thread, word, *word, order, turn->search.now());
  *word = value;
  return true;
}

bool take_if_free(Step::Kind kind, uint32_t& word, const void* code) {
  const auto turn = await(kind, &word, code);
  if (word != 0) return false;
  if (turn) {
    turn->search.note_locked();
    turn->model.modify(turn->thread, &word, word, Order::acquire, turn->search.now());
  }
  word = 1;
  return true;
}

}  // namespace

void lock(uint32_t& word) { require(take_if_free(Step::kLock, word, CALLER), "deadlock: a mutex was left locked"); }
bool try_lock(uint32_t& word) { return take_if_free(Step::kWrite, word, CALLER); }
void unlock(uint32_t& word) { store(&word, 0U, Order::release, CALLER); }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names
#define PLAIN_HOOKS(BYTES)                                                                              \
  void __tsan_read##BYTES(void* address) { scheduler::touch(address, BYTES, Access::kRead, CALLER); }   \
  void __tsan_write##BYTES(void* address) { scheduler::touch(address, BYTES, Access::kWrite, CALLER); } \
  void __tsan_unaligned_read##BYTES(void* address) __attribute__((alias("__tsan_read" #BYTES)));        \
  void __tsan_unaligned_write##BYTES(void* address) __attribute__((alias("__tsan_write" #BYTES)));

#define MODIFY_HOOK(BITS, T, NAME, RESULT)                                  \
  T __tsan_atomic##BITS##_##NAME(T* word, T value, Order order) {           \
    const auto change = [value]([[maybe_unused]] T old) { return RESULT; }; \
    return modify(word, change, order, CALLER);                             \
  }

#define COMPARE_HOOK(BITS, T, NAME)                                                                           \
  int __tsan_atomic##BITS##_compare_exchange_##NAME(T* word, T* expected, T value, Order order, Order fail) { \
    return compare_exchange(word, *expected, value, order, fail, CALLER);                                     \
  }

#define ATOMIC_HOOKS(BITS, T)                                                                            \
  T __tsan_atomic##BITS##_load(const T* word, Order order) { return load(word, order, CALLER); }         \
  void __tsan_atomic##BITS##_store(T* word, T value, Order order) { store(word, value, order, CALLER); } \
  T __tsan_atomic##BITS##_compare_exchange_val(T* word, T expected, T value, Order order, Order fail) {  \
    compare_exchange(word, expected, value, order, fail, CALLER);                                        \
    return expected;                                                                                     \
  }                                                                                                      \
  COMPARE_HOOK(BITS, T, strong)                                                                          \
  COMPARE_HOOK(BITS, T, weak)                                                                            \
  MODIFY_HOOK(BITS, T, exchange, value)                                                                  \
  MODIFY_HOOK(BITS, T, fetch_add, old + value)                                                           \
  MODIFY_HOOK(BITS, T, fetch_sub, old - value)                                                           \
  MODIFY_HOOK(BITS, T, fetch_and, (old & value))                                                         \
  MODIFY_HOOK(BITS, T, fetch_or, old | value)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(16, uint16_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)

void __tsan_read_range(void* start, size_t bytes) { scheduler::touch(start, bytes, Access::kRead, CALLER); }
void __tsan_write_range(void* start, size_t bytes) { scheduler::touch(start, bytes, Access::kWrite, CALLER); }

void __tsan_atomic_signal_fence(Order /*order*/) {
  if (const auto turn = scheduler::await({Step::kRead, &scheduler::kFences, CALLER})) {
    turn->model.light_fence(turn->thread);
  }
}

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

}  // extern "C"
}  // namespace checker

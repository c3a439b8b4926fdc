// Stands in for ThreadSanitizer's runtime: the compiler calls it at each of the allocator's accesses, and it counts.
// At exit it prints a line for each instruction that has a count: "site OFFSET ATOMIC SHARED CROWDED MOVED".
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "base/range.hpp"
#include "line.hpp"

extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];  // where this library is loaded

namespace contention {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

struct Site {
  uint64_t atomic, shared, crowded, moved;
};

// All threads share these, through std::atomic_ref: constructing so many atomics overwhelms the compiler.
Site sites[2 * arena::kMiB];  // by the offset of the code
bool is_living[UINT16_MAX + 1];
std::atomic<Line>* lines_by_gib[arena::bit(48) / arena::kGiB];

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadId this_thread = 0;

void require(bool holds, const char* problem) {
  if (holds) return;
  std::fputs(problem, stderr);
  std::abort();
}

ThreadId enrol() {
  static constinit std::atomic<ThreadId> newest{0};
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit pthread_key_t key{};
  pthread_once(&once,
               [] { pthread_key_create(&key, [](void*) { std::atomic_ref{is_living[this_thread]}.store(false); }); });
  this_thread = ++newest;
  require(this_thread != 0, "too many threads to count\n");
  std::atomic_ref{is_living[this_thread]}.store(true);
  pthread_setspecific(key, &key);
  return this_thread;
}

ThreadId me() { return this_thread != 0 ? this_thread : enrol(); }

std::atomic<Line>& line_at(const volatile void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const std::atomic_ref lines(lines_by_gib[address / arena::kGiB]);
  if (lines.load() == nullptr) {
    constexpr size_t kBytes = arena::kGiB / arena::kCacheLine * sizeof(Line);
    void* fresh = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(fresh != MAP_FAILED, "no memory for the table of cache lines\n");
    std::atomic<Line>* none = nullptr;
    if (!lines.compare_exchange_strong(none, static_cast<std::atomic<Line>*>(fresh))) munmap(fresh, kBytes);
  }
  return lines.load()[address % arena::kGiB / arena::kCacheLine];
}

Site& site_at(const void* code) {
  const size_t offset = arena::address_of(code) - 1 - arena::address_of(__ehdr_start);  // inside the call
  require(offset < std::size(sites), "the library has more code than the table of sites\n");
  return sites[offset];
}

// Two touches at the same instant may count as one, which is cheaper than an atomic update and rare.
void read(const volatile void* address) {
  std::atomic<Line>& line = line_at(address);
  if (const Line before = line.load(kRelaxed); before.last != me()) line.store(before.read_by(me()), kRelaxed);
}

void write(const volatile void* address, const void* code) {
  std::atomic<Line>& line = line_at(address);
  const Line after = line.load(kRelaxed).written_by(me());
  line.store(after, kRelaxed);
  const bool second = std::atomic_ref(is_living[after.second]).load(kRelaxed);
  const bool third = std::atomic_ref(is_living[after.third]).load(kRelaxed);
  if (second || third) ++std::atomic_ref(site_at(code).shared);
  if (second && third) ++std::atomic_ref(site_at(code).crowded);
  if (second && after.has_moved()) ++std::atomic_ref(site_at(code).moved);
}

void modify(const volatile void* address, const void* code) {
  ++std::atomic_ref(site_at(code).atomic);
  write(address, code);
}

template <typename Touch>
void for_each_line(const char* start, size_t bytes, Touch touch) {
  const arena::Range lines = arena::Range{arena::address_of(start), bytes}.outer(arena::kCacheLine);
  for (uintptr_t line = lines.start; line < lines.end(); line += arena::kCacheLine) touch(arena::pointer_to(line));
}

[[gnu::destructor]] void print_sites() {
  for (size_t offset = 0; offset < std::size(sites); ++offset) {
    const Site& site = sites[offset];
    if (site.atomic == 0 && site.shared == 0) continue;
    std::fprintf(stderr, "site %zx %lu %lu %lu %lu\n", offset, site.atomic, site.shared, site.crowded, site.moved);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names
#define CALLER __builtin_return_address(0)

#define PLAIN_HOOKS(BYTES)                                            \
  void __tsan_read##BYTES(void* address) { read(address); }           \
  void __tsan_unaligned_read##BYTES(void* address) { read(address); } \
  void __tsan_write##BYTES(void* address) { write(address, CALLER); } \
  void __tsan_unaligned_write##BYTES(void* address) { write(address, CALLER); }

#define MODIFY_HOOK(BITS, T, NAME, BUILTIN)               \
  T __tsan_atomic##BITS##_##NAME(T* word, T value, int) { \
    modify(word, CALLER);                                 \
    return BUILTIN(word, value, __ATOMIC_SEQ_CST);        \
  }

#define COMPARE_HOOK(BITS, T, NAME)                                                                       \
  int __tsan_atomic##BITS##_compare_exchange_##NAME(T* word, T* expected, T value, int, int) {            \
    modify(word, CALLER);                                                                                 \
    return __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }

#define ATOMIC_HOOKS(BITS, T)                                                            \
  T __tsan_atomic##BITS##_load(const T* word, int) {                                     \
    read(word);                                                                          \
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);                                      \
  }                                                                                      \
  void __tsan_atomic##BITS##_store(T* word, T value, int) {                              \
    write(word, CALLER);                                                                 \
    __atomic_store_n(word, value, __ATOMIC_RELEASE);                                     \
  }                                                                                      \
  T __tsan_atomic##BITS##_compare_exchange_val(T* word, T expected, T value, int, int) { \
    modify(word, CALLER);                                                                \
    return __sync_val_compare_and_swap(word, expected, value);                           \
  }                                                                                      \
  COMPARE_HOOK(BITS, T, strong)                                                          \
  COMPARE_HOOK(BITS, T, weak)                                                            \
  MODIFY_HOOK(BITS, T, exchange, __atomic_exchange_n)                                    \
  MODIFY_HOOK(BITS, T, fetch_add, __atomic_fetch_add)                                    \
  MODIFY_HOOK(BITS, T, fetch_sub, __atomic_fetch_sub)                                    \
  MODIFY_HOOK(BITS, T, fetch_and, __atomic_fetch_and)                                    \
  MODIFY_HOOK(BITS, T, fetch_or, __atomic_fetch_or)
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

void __tsan_read_range(const char* start, size_t bytes) { for_each_line(start, bytes, read); }
void __tsan_write_range(const char* start, size_t bytes) {
  for_each_line(start, bytes, [code = CALLER](void* line) { write(line, code); });
}

void __tsan_atomic_signal_fence(int /*order*/) {}
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

}  // extern "C"
}  // namespace contention

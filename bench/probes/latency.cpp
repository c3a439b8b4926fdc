// Times each malloc, calloc, realloc, free, new and delete on its way to the allocator, into histograms that all
// processes share through $BENCH_LATENCY_FILE. arena_bench/measure/latency.py knows the same layout.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <new>

namespace {

constexpr std::uint64_t kSteps = 32;  // buckets to a doubling, so a percentile is right to about 3%
constexpr std::size_t kBuckets = 2047;
constexpr std::size_t kStripes = 64;  // threads take them in turn, so that few count on the same cache line

struct Stripe {
  std::atomic<std::uint64_t> worst_nanoseconds;
  std::array<std::atomic<std::uint64_t>, kBuckets> calls;
};

Stripe* stripes = nullptr;
std::atomic<std::size_t> threads_seen{0};

[[gnu::tls_model("initial-exec")]] thread_local Stripe* own_stripe = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local std::uint64_t recorded_calls = 0;
[[gnu::tls_model("initial-exec")]] thread_local bool resolving = false;

[[gnu::constructor]] void map_histograms() {
  const char* path = secure_getenv("BENCH_LATENCY_FILE");
  const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return;
  void* memory = mmap(nullptr, kStripes * sizeof(Stripe), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
  close(file);
  if (memory != MAP_FAILED) stripes = static_cast<Stripe*>(memory);
}

std::uint64_t nanoseconds_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

constexpr std::size_t bucket_of(std::uint64_t nanoseconds) {
  const std::uint64_t shift = std::bit_width(nanoseconds / (2 * kSteps));
  return shift * kSteps + (nanoseconds >> shift);
}
static_assert(bucket_of(63) == 63 && bucket_of(65) == 64 && bucket_of(128) == 96 && bucket_of(UINT64_MAX) < kBuckets);

// Times the scope that it stands in. Where one call makes another, as libstdc++'s new calls malloc, only the inner
// one counts, since the outer one's time includes this probe's.
class Stopwatch {
 public:
  Stopwatch() = default;
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

  ~Stopwatch() {
    const std::uint64_t elapsed = nanoseconds_now() - start_;
    if (stripes == nullptr || recorded_calls != recorded_before_) return;
    ++recorded_calls;
    if (own_stripe == nullptr) own_stripe = &stripes[threads_seen++ % kStripes];
    own_stripe->calls[bucket_of(elapsed)].fetch_add(1, std::memory_order_relaxed);
    std::uint64_t worst = own_stripe->worst_nanoseconds.load(std::memory_order_relaxed);
    while (elapsed > worst && !own_stripe->worst_nanoseconds.compare_exchange_weak(worst, elapsed)) {
    }
  }

 private:
  std::uint64_t recorded_before_ = recorded_calls;
  std::uint64_t start_ = nanoseconds_now();
};

// The next definition of a function, found at its first call, which may come before any constructor.
template <class Result, class... Arguments>
class Next {
 public:
  using Function = Result (*)(Arguments...);

  // `fallback` serves when there is no next definition: C++ that a C program opens keeps its operators to itself.
  constexpr explicit Next(const char* name, Function fallback = nullptr) noexcept : name_(name), fallback_(fallback) {}

  Result operator()(Arguments... arguments) {
    Function function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) {
      if (resolving) return Result();  // dlsym may allocate, and copes with failure
      resolving = true;
      void* found = dlsym(RTLD_NEXT, name_);
      resolving = false;
      function_ = function = found != nullptr ? reinterpret_cast<Function>(found) : fallback_;
    }
    const Stopwatch stopwatch;
    return function(arguments...);
  }

 private:
  const char* name_;
  Function fallback_;
  std::atomic<Function> function_{nullptr};
};

constinit Next<void*, std::size_t> next_malloc("malloc");
constinit Next<void*, std::size_t, std::size_t> next_calloc("calloc");
constinit Next<void*, void*, std::size_t> next_realloc("realloc");
constinit Next<void, void*> next_free("free");
constinit Next<void*, std::size_t> next_new("_Znwm", std::malloc);
constinit Next<void, void*> next_delete("_ZdlPv", std::free);
constinit Next<void, void*, std::size_t> next_sized_delete("_ZdlPvm",
                                                           [](void* block, std::size_t) { std::free(block); });

}  // namespace

#pragma GCC visibility push(default)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones
extern "C" void* malloc(std::size_t size) noexcept { return next_malloc(size); }
extern "C" void* calloc(std::size_t count, std::size_t size) noexcept { return next_calloc(count, size); }
extern "C" void* realloc(void* block, std::size_t size) noexcept { return next_realloc(block, size); }
extern "C" void free(void* block) noexcept { next_free(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void* operator new(std::size_t size) { return next_new(size); }
void operator delete(void* block) noexcept { next_delete(block); }
void operator delete(void* block, std::size_t size) noexcept { next_sized_delete(block, size); }

#pragma GCC visibility pop

// Records each taking and releasing of a lock, with the work that its thread did since the one before. At exit it
// writes the events to the file that LOCK_EVENTS names, and prints a line "lock ADDRESS KIND" for each lock it knows.
#include "recording.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "front/thread.hpp"
#include "heaps/global_heap.hpp"
#include "heaps/heaps.hpp"
#include "spans/shard.hpp"

extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];  // where this library is loaded

namespace contention {
namespace {

using Nanoseconds = int64_t;

// After a longer pause the thread may have been off its core, and the kernel is asked for how long.
constexpr Nanoseconds kLongestUnchecked = 10'000;

// Threads take turns this often. With the kernel's own slices, each would have the allocator to itself for too long.
constexpr Nanoseconds kTurn = 200'000;

// simulate.py reads these.
struct Event {
  const void* lock;
  uint32_t work;  // in nanoseconds
  uint16_t lane;
  Action action;
};

struct Thread {
  Nanoseconds last_look;  // at the wall clock
  Nanoseconds work;       // since the last event
  Nanoseconds counted;    // all of its processor time that is accounted for
  Nanoseconds turn;
  uint16_t lane;
  uint8_t locks;
  bool has_tried;
};

constexpr size_t kMostEvents = size_t{1} << 24;
Event events[kMostEvents];
constinit std::atomic<size_t> event_count{0};
constinit std::atomic<uint16_t> lanes{0};
constinit std::array<std::atomic<bool>, arena::global_heap::kShards> is_shared{};  // has served a call without a bin
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread thread{};

Nanoseconds read(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// A lane is a thread that the main one started, with all that it starts in turn. They inherit its name.
uint16_t find_lane() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  if (name[0] == '#') return static_cast<uint16_t>(std::strtoul(&name[1], nullptr, 10));
  const uint16_t lane = ++lanes;
  const bool is_main = gettid() == getpid();
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  const bool is_helper = sigismember(&blocked, SIGTERM) == 1;
  if (is_main || is_helper) {
    std::fprintf(stderr, "aside %u\n", lane);
  } else {
    std::snprintf(name.data(), name.size(), "#%u", lane);
    prctl(PR_SET_NAME, name.data());
  }
  return lane;
}

// The thread's processor time since the last look.
Nanoseconds elapsed() {
  const Nanoseconds now = read(CLOCK_MONOTONIC);
  Nanoseconds time = now - std::exchange(thread.last_look, now);
  if (time > kLongestUnchecked) {
    time = std::clamp<Nanoseconds>(read(CLOCK_THREAD_CPUTIME_ID) - thread.counted, 0, time);
    thread.counted = read(CLOCK_THREAD_CPUTIME_ID);
    thread.last_look = read(CLOCK_MONOTONIC);
  } else {
    thread.counted += time;
  }
  return time;
}

void name(const void* lock, const char* kind) { std::fprintf(stderr, "lock %zu %s\n", arena::address_of(lock), kind); }

// The variables that have a name of their own are looked up in the library's symbols.
[[gnu::destructor]] void write_events() {
  const size_t count = event_count;
  const char* path = std::getenv("LOCK_EVENTS");
  FILE* file = path == nullptr ? nullptr : std::fopen(path, "w");
  if (file == nullptr || std::fwrite(events, sizeof(Event), count, file) != count || std::fclose(file) != 0) {
    arena::stop("cannot write to the file in LOCK_EVENTS", 0);
  }
  std::fprintf(stderr, "loaded %zu\n", arena::address_of(__ehdr_start));
  for (const auto& shard : arena::spans::shards) name(&shard.lock, "spans");
  arena::ThreadCaches::for_each([](const arena::ThreadCache& cache) { name(&cache, "gate"); });
  arena::Heaps::for_each(
      [](const arena::Heap& heap) { name(&heap.lock, is_shared.at(heap.number) ? "shared heap" : "home heap"); });
}

}  // namespace

bool is_first_try() { return !std::exchange(thread.has_tried, true) && gettid() != getpid(); }

void stop_clock() { thread.work += elapsed(); }

void start_clock() {
  if (thread.locks == 0 && thread.turn > kTurn) {
    thread.turn = 0;
    sched_yield();
  }
  elapsed();
}

void record(const void* lock, Action action) {
  stop_clock();
  if (thread.lane == 0) thread.lane = find_lane();
  is_shared.at(arena::this_thread.seat.last_heap).store(true, arena::kRelaxed);
  const size_t index = event_count++;
  if (index == kMostEvents) arena::stop("too many events to record", 0);
  thread.turn += thread.work;
  events[index] = {lock, static_cast<uint32_t>(std::min<Nanoseconds>(thread.work, UINT32_MAX)), thread.lane, action};
  thread.work = 0;
  action == Action::kUnlocked ? --thread.locks : ++thread.locks;
  elapsed();
}

}  // namespace contention

// For the allocator alone, since the library does not export it.
extern "C" int sched_getcpu() noexcept {
  static constinit std::atomic<int> cores{0};
  [[gnu::tls_model("initial-exec")]] static constinit thread_local int core = 0;
  return core != 0 ? core : core = ++cores;
}

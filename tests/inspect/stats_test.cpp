#include <arena.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "inspect/cheap_counters.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"
#include "support/threads.hpp"

namespace {
thread_local void (*before_next_mincore)() = nullptr;
}  // namespace

// In libc's place, so that a test can act in the middle of a look.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int mincore(void* start, size_t bytes, unsigned char* states) noexcept {
  if (before_next_mincore != nullptr) std::exchange(before_next_mincore, nullptr)();
  return static_cast<int>(syscall(SYS_mincore, start, bytes, states));
}

namespace support {
namespace {

arena_stats look() {
  arena_stats stats;
  arena_stats_read(&stats, sizeof stats);
  return stats;
}

// Written to, and held in memory that is allocated first.
class Blocks {
 public:
  explicit Blocks(size_t count) : blocks_(count) {}
  ~Blocks() { free_every(1); }

  void allocate(size_t size) {
    for (void*& block : blocks_) block = std::memset(std::malloc(size), 1, size);
  }

  void free_every(size_t step) {
    for (size_t i = 0; i < blocks_.size(); i += step) std::free(std::exchange(blocks_[i], nullptr));
  }

 private:
  std::vector<void*> blocks_;
};

bool has_thread_heaps() {
  return arena_design() == std::string("tiered") || arena_design() == std::string("per-thread");
}

TEST(Exact, LiveBytesFollowEveryBlock) {
  for (const size_t size : {size_t{48}, size_t{1024}, 16 * kKiB, 256 * kKiB}) {
    Blocks blocks(100);
    const arena_stats before = look();
    blocks.allocate(size);
    const arena_stats full = look();
    blocks.free_every(2);
    const arena_stats half = look();
    EXPECT_EQ(full.live_bytes - before.live_bytes, 100 * size);
    EXPECT_EQ(full.live_blocks - before.live_blocks, 100U);
    EXPECT_EQ(half.live_bytes - before.live_bytes, 50 * size);
  }
}

TEST(Exact, PaddingIsWithinItsBound) {
  for (const size_t size : {size_t{17}, size_t{1025}, size_t{40'000}, 64 * kKiB + 1}) {
    Blocks blocks(100);
    const arena_stats before = look();
    blocks.allocate(size);
    const arena_stats after = look();
    EXPECT_GT(after.live_bytes - before.live_bytes, 100 * size);
    EXPECT_LE(after.live_bytes - before.live_bytes - 100 * size, after.most_padding_bytes - before.most_padding_bytes);
  }
}

TEST(Exact, ABlockThatReallocMovesIsCountedOnce) {
  const arena_stats before = look();
  void* block = nullptr;
  for (const size_t size : {kMiB, 8 * kMiB, 300 * kMiB, 400 * kMiB, 16 * kMiB, 128 * kKiB}) {
    block = std::realloc(block, size);
    EXPECT_EQ(look().live_bytes - before.live_bytes, malloc_usable_size(block));
  }
  std::free(block);
  EXPECT_EQ(look().live_bytes, before.live_bytes);
}

TEST(Exact, JsonHasAVersionTheTotalsAndEachSizeClass) {
  Blocks blocks(1000);
  blocks.allocate(816);
  std::string text(16 * kKiB, '\0');
  const arena_stats stats = look();
  text.resize(arena_stats_json(text.data(), text.size()));

  const auto json = nlohmann::json::parse(text);
  EXPECT_EQ(json.at("version"), 1);
  EXPECT_EQ(json.at("design"), arena_design());
  EXPECT_EQ(json.at("live_bytes"), stats.live_bytes);
  std::map<size_t, size_t> live_blocks;
  size_t live_bytes = json.at("large_bytes");
  for (const auto& row : json.at("size_classes")) live_blocks[row.at("block_bytes")] = row.at("live_blocks");
  for (const auto& [bytes, count] : live_blocks) live_bytes += bytes * count;
  EXPECT_EQ(live_blocks[816], 1000U);
  EXPECT_EQ(live_bytes, stats.live_bytes);
}

TEST(Exact, BlocksFreedForASleepingThreadAreNotLive) {
  Blocks blocks(3000);
  const Sleeper sleeper([&] { blocks.allocate(192); });
  const arena_stats before = look();
  blocks.free_every(3);
  const arena_stats after = look();
  EXPECT_EQ(before.live_bytes - after.live_bytes, 1000U * 192);
  EXPECT_EQ(after.unexamined_bytes, 0U);
  if (has_thread_heaps()) {
    EXPECT_NEAR(after.remote_frees - before.remote_frees, 1000, 50);  // a thread's first blocks are the global heap's
  }
}

// So many are freed that the last ones are delayed, and the larger ones are on stacks.
TEST(Exact, WhatASleepingThreadHasFreedAndStillHoldsIsNotLive) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  std::vector<void*> blocks(3000);
  const auto size_at = [](size_t index) { return 16 + index % 64 * 16; };
  size_t before = 0;
  size_t bytes = 0;
  for (size_t index = 0; index < blocks.size(); ++index) {
    bytes += malloc_usable_size(blocks[index] = std::malloc(size_at(index)));
  }
  const Sleeper sleeper([&] {
    before = look().live_bytes;
    std::ranges::for_each(blocks, std::free);
    for (int round = 0; round < 1000; ++round) Blocks(4).allocate(5000);
  });
  EXPECT_EQ(before - look().live_bytes, bytes);
}

size_t in_use_by_mallinfo() { return mallinfo2().uordblks; }
size_t live_by_a_look() { return look().live_bytes; }

TEST(Exact, MallinfoWalksNoHeap) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  expect_no_walk(in_use_by_mallinfo, live_by_a_look);
}

TEST(Exact, MallinfoIsRightWithinItsStatedError) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  expect_the_stated_error(in_use_by_mallinfo, live_by_a_look);
}

TEST(Stats, ResidentBytesAreTheKernelsWithinFivePercent) {
  IN_FRESH_PROCESS();
  Blocks small(100'000);
  Blocks medium(1000);
  Blocks large(40);
  const auto expect_agreement = [] {
    const auto ours = static_cast<double>(look().resident_bytes);
    EXPECT_NEAR(ours / static_cast<double>(resident_bytes()), 1, 0.05);
  };
  const Sleeper sleeper([&] { small.allocate(200); });
  medium.allocate(20'000);
  large.allocate(500'000);
  void* untouched = std::malloc(64 * kMiB);
  expect_agreement();
  EXPECT_GT(look().untouched_bytes, 56 * kMiB);
  small.free_every(2);
  large.free_every(2);
  expect_agreement();
  arena_trim();
  expect_agreement();
  std::free(untouched);
}

TEST(Stats, FreeMemoryIsShownWhereItLiesUntilItIsReturned) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  Blocks blocks(1000);
  blocks.allocate(16'000);
  blocks.free_every(2);
  look();
  const arena_stats before = look();
  EXPECT_GT(has_thread_heaps() ? before.thread_free_bytes : before.global_free_bytes, 7'000'000U);
  EXPECT_EQ(before.returned_bytes, 0U);

  arena_trim();
  const arena_stats after = look();
  EXPECT_LT(after.thread_free_bytes + after.global_free_bytes, 3'000'000U);
  EXPECT_GT(after.returned_bytes, 5'000'000U);
  EXPECT_GT(after.madvise_calls, before.madvise_calls);
}

// Nobody looks while the heap is large.
TEST(Exact, ThePeaksOutlastTheMemory) {
  IN_FRESH_PROCESS();
  for (const auto& [count, size] : {std::pair<size_t, size_t>{20'000, 1008}, {160, 256 * kKiB}, {1, 80 * kMiB}}) {
    {
      Blocks blocks(count);
      blocks.allocate(size);
    }
    arena_trim();
    const arena_stats after = look();
    EXPECT_LT(after.resident_bytes, 4 * kMiB);
    EXPECT_NEAR(after.peak_live_bytes, count * size, kMiB);
    EXPECT_NEAR(after.peak_resident_bytes, count * size + 2 * kMiB, 4 * kMiB);
  }
}

TEST(Exact, ThePeakIsOfWhatWasLiveAtOneTime) {
  IN_FRESH_PROCESS();
  for (int turn = 0; turn < 4; ++turn) {
    Blocks blocks(16'000);
    const Sleeper sleeper([&] { blocks.allocate(1008); });
    blocks.free_every(1);
  }
  EXPECT_NEAR(look().peak_live_bytes, 16'000 * 1008, kMiB);
}

TEST(Stats, PagesThatWereNeverTouchedAreInThePeakOfLiveBytesOnly) {
  IN_FRESH_PROCESS();
  std::free(std::malloc(500 * kMiB));
  EXPECT_GE(look().peak_live_bytes, 500 * kMiB);
  EXPECT_LT(look().peak_resident_bytes, 20 * kMiB);
}

TEST(Stats, APrivateHeapsBlocksAreLiveUntilTheyAreFreedOrDropped) {
  std::vector<void*> blocks(4096);
  const size_t before = look().live_bytes;
  arena_heap* heap = arena_heap_create(0);
  for (void*& block : blocks) block = arena_heap_malloc(heap, kKiB);
  EXPECT_EQ(look().live_bytes - before, 4 * kMiB);
  for (size_t i = 0; i < blocks.size(); i += 2) arena_heap_free(heap, blocks[i]);
  EXPECT_EQ(look().live_bytes - before, 2 * kMiB);
  EXPECT_EQ(look().unexamined_bytes, 0U);
  arena_heap_destroy(heap);
  EXPECT_EQ(look().live_bytes, before);
}

TEST(Stats, CanBeTakenWhileOtherThreadsWorkAndAfterAFork) {
  Blocks blocks(8000);
  blocks.allocate(kKiB);
  const BusyThreads busy(3);
  for (int i = 0; i < 20; ++i) {
    const arena_stats stats = look();
    EXPECT_GE(stats.live_bytes, 8000 * kKiB);
    EXPECT_LT(stats.live_bytes, kGiB);
  }
  EXPECT_EQ(in_child([] { return look().live_bytes >= 8000 * kKiB && heap_works(); }), 0);
}

// The other thread runs `prepare`, and then `work` while the look waits for its first answer from the kernel.
arena_stats look_while_another_thread_works(void (*prepare)(), void (*work)()) {
  static std::latch is_prepared{1};
  static std::latch is_looking{1};
  static std::latch has_worked{1};
  std::latch has_looked{1};
  const std::jthread other([&] {
    prepare();
    is_prepared.count_down();
    is_looking.wait();
    work();
    has_worked.count_down();
    has_looked.wait();
  });
  is_prepared.wait();
  before_next_mincore = [] {
    is_looking.count_down();
    has_worked.wait();
  };
  const arena_stats stats = look();
  has_looked.count_down();
  return stats;
}

TEST(Stats, ALookThatWaitsForTheKernelHoldsUpNoOtherThread) {
  if (prctl(PR_GET_SECCOMP) != 0) GTEST_SKIP() << "under a filter a look does not call mincore";
  IN_FRESH_PROCESS();
  const auto work = [] {
    EXPECT_TRUE(heap_works());
    arena_trim();
    EXPECT_EQ(in_child(heap_works), 0);
  };
  EXPECT_GT(look_while_another_thread_works([] {}, work).resident_bytes, 0U);
}

TEST(Exact, WhatABusyThreadTakesIntoItsBinsDuringALookIsNotLive) {
  if (prctl(PR_GET_SECCOMP) != 0) GTEST_SKIP() << "under a filter a look does not call mincore";
  IN_FRESH_PROCESS();
  const auto use_each_class = [] {
    for (size_t size = 16; size <= kKiB; size += 16) std::free(std::malloc(size));
  };
  const auto hold_some_of_each = [] {
    for (size_t block = 0; block < 100 * 64; ++block) std::memset(std::malloc(block % 64 * 16 + 16), 1, 16);
  };
  const arena_stats busy = look_while_another_thread_works(hold_some_of_each, use_each_class);
  EXPECT_NEAR(busy.live_bytes, look().live_bytes, 4 * kKiB);
}

void filter_call(uint32_t call, uint32_t action) {
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{std::size(steps), steps};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST(Stats, ComeWithoutMincoreFromAFilterThatHidesItself) {
  IN_FRESH_PROCESS();
  filter_call(SYS_mincore, SECCOMP_RET_KILL_PROCESS);
  filter_call(SYS_prctl, SECCOMP_RET_ERRNO | EPERM);
  Blocks blocks(8000);
  blocks.allocate(990);
  EXPECT_GT(look().resident_bytes, 7'000'000U);
}

TEST(Stats, ALookEntersNoOtherThreadsCache) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  Blocks blocks(8000);
  const arena_stats before = look();
  const Sleeper sleeper([&] {
    blocks.allocate(990);
    blocks.free_every(2);
  });
  filter_call(SYS_membarrier, SECCOMP_RET_KILL_PROCESS);
  const arena_stats after = look();
  EXPECT_NEAR(after.live_bytes - before.live_bytes, 4'000'000, 200'000);
  EXPECT_EQ(after.unexamined_bytes, 0U);
}

TEST(Stats, FillAnOlderOrNewerStructAndNoMore) {
  std::array<uint64_t, 64> words{};
  words.fill(7);
  auto* stats = reinterpret_cast<arena_stats*>(words.data());
  EXPECT_EQ(arena_stats_read(stats, 16), 16U);
  EXPECT_GT(words[1], 7U);
  EXPECT_EQ(words[2], 7U);
  EXPECT_EQ(arena_stats_read(stats, sizeof words), sizeof(arena_stats));
  EXPECT_EQ(words.back(), 0U);
}

TEST(Stats, TextIsCutAsSnprintfCutsIt) {
  std::array<char, 10> text{};
  text.fill('x');
  EXPECT_GT(arena_stats_text(text.data(), 6), 500U);
  EXPECT_STREQ(text.data(), "arena");
  EXPECT_EQ(text[6], 'x');
  EXPECT_GT(arena_stats_json(nullptr, 0), 500U);
}

TEST(Profile, CannotBeWrittenWhileItIsOff) {
  EXPECT_EQ(arena_profile_write(nullptr), -1);
  EXPECT_EQ(errno, ENOTSUP);
}

}  // namespace
}  // namespace support

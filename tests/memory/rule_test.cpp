// With default settings, arena holds at most 1.25 times glibc's memory plus 16 MiB. Only an earned reserve may pass
// that.
#include <gtest/gtest.h>

#include <array>
#include <future>
#include <iterator>
#include <sstream>
#include <string>

#include "memory/burst.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"

namespace support {
namespace {

const Strings kOnArena{"LD_PRELOAD=" LIBARENA};

std::string output(const Strings& command, const Strings& settings) {
  const Outcome outcome = run(command, settings);
  EXPECT_EQ(outcome, success(outcome.out));
  return outcome.out;
}

// One of the numbers that the program prints, with commas between them.
double figure(const Strings& command, const Strings& settings = {}, size_t place = 0) {
  std::istringstream figures(output(command, settings));
  std::string text;
  for (size_t i = 0; i <= place; ++i) std::getline(figures, text, ',');
  return std::stod(text);
}

// Both run at once, so that they meet the same load: a preempted thread of a pool holds its request's blocks.
void expect_rule(const Strings& command, size_t place = 0) {
  std::future<double> on_glibc = std::async(std::launch::async, [&] { return figure(command, {}, place); });
  const double on_arena = figure(command, kOnArena, place);
  EXPECT_LE(on_arena, 1.25 * on_glibc.get() + 16);
}

// A cliff's name, and its arguments.
Strings cliff(const std::string& line) {
  std::istringstream words(line);
  Strings command{std::istream_iterator<std::string>(words), {}};
  command.front().insert(0, CLIFF_DIR "/cliff_");
  return command;
}

class RuleOnCliff : public testing::TestWithParam<const char*> {};

TEST_P(RuleOnCliff, Holds) { expect_rule(cliff(GetParam())); }

// The producer's queue is short, since the scheduler decides how far it fills.
INSTANTIATE_TEST_SUITE_P(Rule, RuleOnCliff,
                         testing::Values("idle_worker", "fiber_stacks", "read_tables", "regrow", "thread_pool",
                                         "forked_churn", "free_then_map", "busy_pool 16 65536 10 1",
                                         "busy_pool 128 65536 10 1", "busy_pool 1000 65536 100 1",
                                         "one_producer 48 200", "hot_pool", "hot_pool 16 1024", "thinned_updates",
                                         "slow_cycles 8", "recv_shrink", "recv_shrink 2048 400000 100",
                                         "advised_arrays", "advised_arrays 50 5000", "locked_keys"),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, ' ', '_');
                           return name;
                         });

class RuleOnFooler : public testing::TestWithParam<const char*> {};

TEST_P(RuleOnFooler, Holds) { expect_rule({FOOLERS, GetParam()}); }

INSTANTIATE_TEST_SUITE_P(Rule, RuleOnFooler,
                         testing::Values("buffers_then_stacks", "sparse_among_small", "shrink_to_fit", "grow_sparse",
                                         "doubling", "untouched_cycles_then_a_job", "cycles_then_map",
                                         "pool_of_sleepers"),
                         [](const auto& test) { return std::string(test.param); });

// These two bounds are far under the rule.
TEST(Rule, SparseTablesCostLittleMoreThanTheirWrittenPages) { EXPECT_LE(figure(cliff("sparse_tables"), kOnArena), 64); }

TEST(Rule, TheSlabsOfSleepersServeTheOthers) { EXPECT_LE(figure(cliff("survivors"), kOnArena), 170); }

// glibc takes seconds for this one, and the bound keeps the rule whatever it holds.
TEST(Rule, AForkedChildCanReturnWhatABusyThreadHadBuilt) { EXPECT_LE(figure(cliff("forked_cache"), kOnArena), 16); }

// Of a heap of 128 MiB.
TEST(Rule, AForkedChildCopiesNearlyNothingForShortLivedBlocksAmongHoles) {
  for (const char* line : {"holes", "holes 50"}) EXPECT_LE(figure(cliff(line), kOnArena, 1), 2) << line;
}

// The last has a span for each 80 KiB of address space.
TEST(Rule, HoldsForTheRecordsOfAVastSparseHeapAtItsPeakAndAfterIt) {
  if (!overcommits()) GTEST_SKIP() << "this system does not overcommit";
  for (const size_t place : {0, 1}) expect_rule(cliff("sparse_buffers"), place);
  EXPECT_LE(figure(cliff("sparse_buffers 100000 70"), kOnArena), 8);
}

TEST(Rule, AForkBesideThreadsTakesAboutAsManyFaultsAsUnderGlibc) {
  for (const char* line : {"threaded_forks 4", "threaded_forks 64"}) {
    EXPECT_LE(figure(cliff(line), kOnArena, 1), 1.1 * figure(cliff(line), {}, 1) + 4) << line;
  }
}

TEST(Rule, HoldsForPythonAfterMakingAndDroppingMuch) {
  expect_rule({"python3", "-c", R"(
for _ in range(3):
    made = [b"x" * (1 << 20) for _ in range(200)]
    del made
print(int(open("/proc/self/status").read().split("VmRSS:")[1].split()[0]) / 1024)
)"});
}

// The kernel maps a file's pages in groups, so a single run depends on where the libraries land.
TEST(Rule, ATrivialProgramIsAtMost300KiBLarger) {
  constexpr int kRuns = 300;
  double more = 0;
  for (int i = 0; i < kRuns; ++i) more += figure({TRIVIAL}, kOnArena) - figure({TRIVIAL});
  EXPECT_LE(more / kRuns, 300);
}

constexpr size_t kLittle = 16 * kMiB;

// Enough to earn a reserve.
constexpr int kManyCycles = 16;

void cycle(Burst& burst, int times) {
  for (int round = 0; round < times; ++round) {
    burst.allocate();
    burst.free_all();
  }
}

TEST(Earning, AFewLargeJobsEarnNoReserveAndManyDo) {
  IN_FRESH_PROCESS();
  Burst burst(kMiB);
  for (int job = 0; job < 5; ++job) {
    cycle(burst, 1);
    EXPECT_LE(burst.resident(), kLittle) << "job " << job;
  }
  EXPECT_TRUE(eventually([&] { return cycle(burst, 1), burst.resident() > kBurstBytes * 9 / 10; }));
}

TEST(Earning, AForkedChildKeepsNothingWhileIdleIfTheHelperIsAlwaysThere) {
  IN_FRESH_PROCESS("ARENA_HELPER_THREAD=always");
  const auto work = [] {
    Burst burst(kMiB);
    cycle(burst, kManyCycles);
    EXPECT_TRUE(burst.falls_to(2 * kMiB));
    return !HasFailure();
  };
  EXPECT_EQ(in_child(work), 0);
}

// Free spans, cached large blocks and the free pages of slabs in use, each of which would fill the cap alone.
TEST(Earning, TheCapOnTheReserveIsForTheSumOfAllKinds) {
  IN_FRESH_PROCESS("ARENA_RESERVE=24MiB");
  constexpr size_t kBookkeeping = 3 * kMiB;
  Burst thinned(2 * kKiB);
  std::array dropped{Burst(100 * kKiB), Burst(4 * kMiB)};
  for (int round = 0; round < kManyCycles / 3; ++round) {
    thinned.allocate();
    thinned.free_all_but_every(32);
    for (Burst& burst : dropped) cycle(burst, 1);
    EXPECT_LE(dropped.back().resident(), 24 * kMiB + thinned.bytes_pinned() + kBookkeeping) << "round " << round;
  }
}

}  // namespace
}  // namespace support

// What jemalloc's manual promises of mallctl, and, in OnArena, what the names mean here.
#include <gtest/gtest.h>
#include <jemalloc/jemalloc.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "compat/heap.hpp"
#include "inspect/cheap_counters.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"
#include "support/threads.hpp"

namespace {

using compat_tests::Load;
using std::to_string;

constexpr double kSlack = 2 * support::kMiB;

template <typename T = size_t>
T get(const std::string& name) {
  T value{};
  size_t size = sizeof value;
  EXPECT_EQ(mallctl(name.c_str(), &value, &size, nullptr, 0), 0) << name;
  return value;
}

template <typename T>
int set(const std::string& name, T value) {
  return mallctl(name.c_str(), nullptr, nullptr, &value, sizeof value);
}

int run(const std::string& name) { return mallctl(name.c_str(), nullptr, nullptr, nullptr, 0); }

size_t fresh(const std::string& name) {
  EXPECT_EQ(set("epoch", uint64_t{1}), 0);
  return get(name);
}

TEST(Mallctl, AnUnknownNameIsENOENT) {
  for (const char* name : {"", ".", "nothing", "stats", "stats.", "stats.nothing", "stats.allocated.more", "Epoch",
                           "arena.purge", "arena.x.purge", "arena.5000.purge", "arenas.bin.9999.size",
                           "arena.99999999999999999999999.purge", "a.b.c.d.e.f.g.h.i"}) {
    EXPECT_EQ(run(name), ENOENT) << name;
  }
  const std::array<size_t, 2> mib{9999, 9999};
  EXPECT_EQ(mallctlbymib(mib.data(), mib.size(), nullptr, nullptr, nullptr, 0), ENOENT);
}

TEST(Mallctl, AWrongSizeIsEINVALAndAWrongDirectionEPERM) {
  std::array<uint32_t, 2> halves{0, 7};
  size_t size = sizeof halves[0];
  EXPECT_EQ(mallctl("stats.allocated", halves.data(), &size, nullptr, 0), EINVAL);
  EXPECT_EQ(halves[1], 7U);
  EXPECT_EQ(set("epoch", 1), EINVAL);
  EXPECT_EQ(set("background_thread", uint64_t{1}), EINVAL);
  EXPECT_EQ(set("stats.allocated", size_t{1}), EPERM);
  EXPECT_EQ(set("arena.0.purge", 1), EPERM);
  EXPECT_EQ(mallctl("thread.tcache.flush", halves.data(), &size, nullptr, 0), EPERM);
}

TEST(Mallctl, StatisticsStandStillUntilTheEpochAdvances) {
  const size_t before = fresh("stats.allocated");
  const auto epoch = get<uint64_t>("epoch");
  std::optional<Load> load(std::in_place);
  EXPECT_EQ(get("stats.allocated"), before);
  EXPECT_NEAR(fresh("stats.allocated"), before + Load::kBytes, kSlack);
  EXPECT_EQ(get<uint64_t>("epoch"), epoch + 1);
  load.reset();
  EXPECT_NEAR(fresh("stats.allocated"), before, kSlack);
}

TEST(Mallctl, TheTotalsAgreeWithEachOther) {
  const Load load;
  const size_t allocated = fresh("stats.allocated");
  const size_t active = get("stats.active");
  EXPECT_LE(allocated, active);
  EXPECT_LT(active, get("stats.resident"));
  EXPECT_LT(active, get("stats.mapped"));
  EXPECT_GT(get("stats.metadata"), 0U);
  EXPECT_EQ(get("arenas.page"), static_cast<size_t>(getpagesize()));
  EXPECT_EQ(get("stats.arenas.4096.pactive") * get("arenas.page"), active);
  EXPECT_EQ(get("stats.arenas.4096.small.allocated") + get("stats.arenas.4096.large.allocated"), allocated);
}

// Redis adds these up, and stops if one is missing.
TEST(Mallctl, TheSizeClassesAddUpToTheSmallBlocks) {
  const Load load;
  const size_t small = fresh("stats.arenas.4096.small.allocated");
  size_t sum = 0;
  for (unsigned index = 0; index < get<unsigned>("arenas.nbins"); ++index) {
    const std::string shape = "arenas.bin." + to_string(index);
    const std::string use = "stats.arenas.4096.bins." + to_string(index);
    sum += get(shape + ".size") * get(use + ".curregs");
    EXPECT_LE(get(use + ".curregs"), get(use + ".curslabs") * get<uint32_t>(shape + ".nregs"));
  }
  EXPECT_EQ(sum, small);
}

TEST(Mallctl, ANumberInAMibCanBeChanged) {
  std::array<size_t, 8> mib{};
  size_t length = mib.size();
  ASSERT_EQ(mallctlnametomib("arenas.bin.0.size", mib.data(), &length), 0);
  ASSERT_EQ(length, 4U);
  for (mib[2] = 0; mib[2] < get<unsigned>("arenas.nbins"); ++mib[2]) {
    size_t bytes = 0;
    size_t size = sizeof bytes;
    ASSERT_EQ(mallctlbymib(mib.data(), length, &bytes, &size, nullptr, 0), 0);
    EXPECT_EQ(nallocx(bytes, 0), bytes);
    EXPECT_EQ(get("arenas.bin." + to_string(mib[2]) + ".size"), bytes);
  }
}

TEST(Mallctl, APartialMibIsTheBeginningOfTheWholeOne) {
  using Mib = std::array<size_t, 4>;
  const auto mib_of = [](const char* name, size_t length) {
    Mib mib{};
    EXPECT_EQ(mallctlnametomib(name, mib.data(), &length), 0) << name;
    return mib;
  };
  const Mib whole = mib_of("arenas.bin.3.nregs", 4);
  const Mib beginning{whole[0], whole[1], 0, 0};
  EXPECT_EQ(whole[2], 3U);
  EXPECT_EQ(mib_of("arenas.bin.3.nregs", 2), beginning);
  EXPECT_EQ(mib_of("arenas.bin", 4), beginning);
}

TEST(Mallctl, PurgingReturnsWhatDecayWouldKeep) {
  const auto decay = get<ssize_t>("arena.0.dirty_decay_ms");
  ASSERT_EQ(set("arena.0.dirty_decay_ms", ssize_t{-1}), 0);
  EXPECT_EQ(get<ssize_t>("arena.0.dirty_decay_ms"), -1);
  for (const unsigned all : {unsigned{MALLCTL_ARENAS_ALL}, get<unsigned>("arenas.narenas")}) {
    { const Load load; }
    EXPECT_EQ(run("thread.tcache.flush"), 0);
    EXPECT_EQ(run("arena.0.decay"), 0);
    const size_t reported = fresh("stats.resident");
    const size_t real = support::resident_bytes();
    EXPECT_EQ(run("arena." + to_string(all) + ".purge"), 0);
    EXPECT_LT(fresh("stats.resident") + Load::kBytes * 3 / 4, reported);
    EXPECT_LT(support::resident_bytes() + Load::kBytes * 3 / 4, real);
    EXPECT_EQ(get("stats.arenas.4096.pdirty"), 0U);
  }
  EXPECT_EQ(set("arena.0.dirty_decay_ms", decay), 0);
}

TEST(Mallctl, DecayTimesReadBackAndAWrongOneChangesNothing) {
  for (const char* name :
       {"arenas.dirty_decay_ms", "arenas.muzzy_decay_ms", "arena.0.dirty_decay_ms", "arena.0.muzzy_decay_ms"}) {
    const auto before = get<ssize_t>(name);
    EXPECT_EQ(set(name, ssize_t{2500}), 0) << name;
    EXPECT_EQ(set(name, ssize_t{-2}), EFAULT) << name;
    EXPECT_EQ(get<ssize_t>(name), 2500) << name;
    EXPECT_EQ(set(name, before), 0) << name;
  }
}

TEST(Mallctl, TheBackgroundThreadCanBeSwitched) {
  for (const bool wanted : {true, false}) {
    EXPECT_EQ(set("background_thread", wanted), 0);
    EXPECT_EQ(get<bool>("background_thread"), wanted);
  }
}

TEST(Mallctl, TheBackgroundThreadIsOffInTheChildOfAFork) {
  ASSERT_EQ(set("background_thread", true), 0);
  EXPECT_EQ(support::in_child([] { return !get<bool>("background_thread") && support::thread_count() == 1; }), 0);
  EXPECT_EQ(support::in_child([] { return set("background_thread", true) == 0 && support::thread_count() > 1; }), 0);
  EXPECT_TRUE(get<bool>("background_thread"));
  EXPECT_FALSE(get<bool>("opt.background_thread"));
  EXPECT_EQ(set("background_thread", false), 0);
}

TEST(Mallctl, TheDefaultDecayTimesAreOnlyForNewArenas) {
  for (const std::string time : {".dirty_decay_ms", ".muzzy_decay_ms"}) {
    const auto option = get<ssize_t>("opt" + time);
    ASSERT_EQ(get<ssize_t>("arenas" + time), option);
    EXPECT_EQ(set("arenas" + time, ssize_t{1234}), 0);
    EXPECT_EQ(get<ssize_t>("arena.0" + time), option);

    EXPECT_EQ(set("arena.0" + time, ssize_t{5678}), 0);
    const std::string created = "arena." + to_string(get<unsigned>("arenas.create"));
    EXPECT_EQ(get<ssize_t>(created + time), 1234);
    EXPECT_EQ(get<ssize_t>("opt" + time), option);

    EXPECT_EQ(run(created + ".destroy"), 0);
    for (const char* owner : {"arenas", "arena.0"}) EXPECT_EQ(set(owner + time, option), 0);
  }
}

TEST(Mallctl, NothingIsCreatedWithoutRoomForItsNumber) {
  for (const char* name : {"arenas.create", "tcache.create"}) {
    uint64_t number = 7;
    size_t size = sizeof number;
    EXPECT_EQ(mallctl(name, &number, &size, nullptr, 0), EINVAL) << name;
    EXPECT_EQ(size, 0U) << name;
    EXPECT_EQ(number, 7U) << name;
  }
}

TEST(Mallctl, AThreadThatMovesToADestroyedArenaInitializesIt) {
  const auto number = get<unsigned>("arenas.create");
  const std::string arena = "arena." + to_string(number);
  ASSERT_EQ(run(arena + ".destroy"), 0);
  EXPECT_EQ(set("thread.arena", number), 0);
  EXPECT_EQ(set("thread.arena", 0U), 0);
  EXPECT_EQ(run("thread.tcache.flush"), 0);
  EXPECT_EQ(set(arena + ".dirty_decay_ms", ssize_t{1}), 0);
}

// As BIND does.
TEST(Mallctl, ACreatedArenaServesWithoutChangingTheOthers) {
  const auto decay = get<ssize_t>("arena.0.dirty_decay_ms");
  const auto number = get<unsigned>("arenas.create");
  const std::string arena = "arena." + to_string(number);
  EXPECT_LT(number, get<unsigned>("arenas.narenas"));
  EXPECT_EQ(set(arena + ".dirty_decay_ms", ssize_t{0}), 0);
  EXPECT_EQ(get<ssize_t>("arena.0.dirty_decay_ms"), decay);

  const auto cache = get<unsigned>("tcache.create");
  const int flags = MALLOCX_ARENA(number) | MALLOCX_TCACHE(cache);
  void* block = mallocx(100, flags);
  ASSERT_NE(block, nullptr);
  sdallocx(block, 100, flags);
  EXPECT_EQ(set("tcache.flush", cache), 0);
  EXPECT_EQ(set("tcache.destroy", cache), 0);

  EXPECT_EQ(run(arena + ".destroy"), 0);
  EXPECT_EQ(run(arena + ".destroy"), EFAULT);
  EXPECT_EQ(run("arena.0.destroy"), EFAULT);
  EXPECT_EQ(get<unsigned>("arenas.create"), number);
}

TEST(Mallctl, DescribesTheLibraryAndTheThread) {
  EXPECT_TRUE(std::string(get<const char*>("version")).starts_with("5."));
  EXPECT_TRUE(get<bool>("config.stats"));
  EXPECT_TRUE(get<bool>("thread.tcache.enabled"));
  EXPECT_EQ(get("arenas.quantum"), 16U);
  EXPECT_EQ(set("thread.arena", 0U), 0);
  EXPECT_EQ(set("thread.arena", 4000U), EFAULT);
  EXPECT_EQ(get<unsigned>("thread.arena"), 0U);
  EXPECT_EQ(run("thread.idle"), 0);
}

TEST(Mallctl, ThereIsNoProfileUnlessOneWasAskedFor) {
  EXPECT_FALSE(get<bool>("opt.prof"));
  EXPECT_FALSE(get<bool>("prof.active"));
  EXPECT_EQ(run("prof.dump"), ENOENT);
}

TEST(OnArena, TheFiguresAreThoseOfItsOwnStatistics) {
  EXPECT_EQ(run("arena.4096.purge"), 0);
  const Load load;
  const arena_stats own = compat_tests::own_statistics();
  EXPECT_NEAR(fresh("stats.allocated"), own.live_bytes, own.live_bytes / 50.0);
  EXPECT_NEAR(get("stats.resident"), own.resident_bytes, 2 * kSlack);
}

// To enter the cache of a thread that was awake takes a fence. With no delay running, nothing else would ask for one.
// As Redis 8 reads them, ten times a second.
size_t bytes_in_bins() {
  EXPECT_EQ(set("epoch", uint64_t{1}), 0);
  size_t sum = 0;
  for (unsigned index = 0; index < get<unsigned>("arenas.nbins"); ++index) {
    const std::string bin = to_string(index);
    sum += get("arenas.bin." + bin + ".size") * get("stats.arenas.4096.bins." + bin + ".curregs");
  }
  return sum;
}

size_t live_by_a_look() { return compat_tests::own_statistics().live_bytes; }

TEST(OnArena, CurregsWalksNoHeap) {
  IN_FRESH_PROCESS("ARENA_HUGE_PAGES=off");
  support::expect_no_walk(bytes_in_bins, live_by_a_look);
}

TEST(OnArena, CurregsIsRightWithinItsStatedError) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");
  support::expect_the_stated_error(bytes_in_bins, live_by_a_look);
}

TEST(OnArena, AnEpochStopsNoOtherThread) {
  ASSERT_EQ(set("arena.0.dirty_decay_ms", ssize_t{-1}), 0);
  const auto allocate = [] { EXPECT_TRUE(support::heap_works()); };
  const support::Sleeper first(allocate);
  EXPECT_EQ(run("arena.4096.purge"), 0);
  compat_tests::own_statistics();
  const uint64_t fences = compat_tests::own_statistics().membarrier_calls;
  const support::Sleeper second([] { free(mallocx(64, 0)); });
  EXPECT_GT(fresh("stats.resident"), 0U);
  EXPECT_EQ(compat_tests::own_statistics().membarrier_calls, fences);
  EXPECT_EQ(set("arena.0.dirty_decay_ms", ssize_t{1000}), 0);
}

TEST(OnArena, DirtyDecayIsTheReturnDelayAndTheBackgroundThreadIsTheHelper) {
  const auto setting = [](const char* name) {
    std::array<char, 32> text{};
    ARENA_FUNCTION(arena_get)(name, text.data(), text.size());
    return std::string(text.data());
  };
  EXPECT_EQ(set("arena.0.dirty_decay_ms", ssize_t{250}), 0);
  EXPECT_EQ(setting("ARENA_RETURN_DELAY"), "250ms");
  EXPECT_EQ(set("arena.0.dirty_decay_ms", ssize_t{1} << 40), 0);
  EXPECT_EQ(setting("ARENA_RETURN_DELAY"), "24h");
  EXPECT_EQ(set("arena.4096.dirty_decay_ms", ssize_t{1000}), 0);
  EXPECT_EQ(setting("ARENA_RETURN_DELAY"), "1s");
  EXPECT_EQ(set("background_thread", true), 0);
  EXPECT_EQ(setting("ARENA_HELPER_THREAD"), "always");
  EXPECT_EQ(set("background_thread", false), 0);
}

// The manual says so. jemalloc itself starts the decay anew.
TEST(OnArena, ANewDecayTimePurgesTheDirtyPages) {
  ASSERT_EQ(set("arena.0.dirty_decay_ms", ssize_t{-1}), 0);
  { const Load load; }
  const size_t before = support::resident_bytes();
  EXPECT_EQ(set("arena.0.dirty_decay_ms", ssize_t{1000}), 0);
  EXPECT_LT(support::resident_bytes() + Load::kBytes * 3 / 4, before);
}

TEST(OnArena, TheHelperThatTheUserAskedForPassesToTheChildOfAFork) {
  IN_FRESH_PROCESS("ARENA_HELPER_THREAD=always");
  EXPECT_TRUE(get<bool>("opt.background_thread"));
  EXPECT_EQ(set("background_thread", true), 0);
  EXPECT_EQ(support::in_child([] { return support::thread_count() == 2; }), 0);
}

TEST(OnArena, WhatItCannotHonourIsRefused) {
  EXPECT_EQ(run("thread.allocatedp"), ENOENT);
  EXPECT_EQ(run("arena.0.reset"), ENOENT);
  extent_hooks_t hooks{};
  EXPECT_EQ(set("arenas.create", &hooks), EFAULT);
}

// This and the next run in a program that starts anew, with the variable set.
TEST(OnArena, AProgramCannotOverruleTheUserWhoWantsNoHelper) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("ARENA_HELPER_THREAD", "off", 1);
  EXPECT_EXIT(_exit(set("background_thread", true)), testing::ExitedWithCode(EFAULT), "");
  unsetenv("ARENA_HELPER_THREAD");
}

TEST(OnArena, TheProfileCanBeSwitchedAndDumped) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("ARENA_PROFILE", (testing::TempDir() + "mallctl-profile-" + to_string(getpid())).c_str(), 0);
  const std::string file = getenv("ARENA_PROFILE");
  const auto dump = [&] {
    const bool switched = get<bool>("prof.active") && set("prof.active", false) == 0 && !get<bool>("prof.active");
    _exit(switched && set("prof.dump", file.c_str()) == 0 ? 0 : 1);
  };
  EXPECT_EXIT(dump(), testing::ExitedWithCode(0), "");
  unsetenv("ARENA_PROFILE");
  EXPECT_TRUE(std::filesystem::remove(file));
}

}  // namespace

#include "settings/settings.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

// The result is what was printed.
std::string read_environment(std::vector<const char*> entries) {
  entries.push_back(nullptr);
  read_settings(const_cast<char**>(entries.data()));
  return fake::take_messages();
}

TEST_ON(small_pages, SettingsReader, EachSettingReachesItsField) {
  EXPECT_EQ(read_environment({"arena_design=Per_Thread ", "ARENA_THREAD_CACHE=off", "ARENA_MAX_ARENAS=3",
                              "ARENA_RETURN_DELAY=Never", "ARENA_RESERVE=5M", "ARENA_HELPER_THREAD=0",
                              "ARENA_HUGE_PAGES=no", "ARENA_STATS=JSON", "ARENA_PROFILE=/My Heap=1",
                              "ARENA_PROFILE_RATE=1k", "ARENA_PROFILE_SIGNAL=hup", "ARENAS=1", "A", "PATH=/bin"}),
            "");
  EXPECT_EQ(settings.design, DesignName::kPerThread);
  EXPECT_FALSE(settings.thread_cache || settings.helper_thread || settings.huge_pages);
  EXPECT_EQ(settings.max_arenas, 3U);
  EXPECT_EQ(settings.return_delay, os::kForever);
  EXPECT_EQ(settings.reserve, 5 * kMiB);
  EXPECT_EQ(settings.stats, StatsFormat::kJson);
  EXPECT_EQ(settings.profile, "/My Heap=1");
  EXPECT_EQ(settings.profile_rate, kKiB);
  EXPECT_EQ(settings.profile_signal, SIGHUP);
}

TEST_ON(small_pages, SettingsReader, AValuePastItsLimitIsNamedAndChangesNothing) {
  for (const char* entry : {"ARENA_MAX_ARENAS=0", "ARENA_MAX_ARENAS=1025", "ARENA_RETURN_DELAY=25h", "ARENA_RESERVE=2T",
                            "ARENA_PROFILE_RATE=0", "ARENA_DESIGN=fast", "ARENA_STATS=xml"}) {
    EXPECT_THAT(read_environment({entry}), testing::HasSubstr(std::string("ignoring ") + entry + ": expected "));
  }
  EXPECT_EQ(settings.max_arenas, Settings{}.max_arenas);
  EXPECT_EQ(settings.return_delay, Settings{}.return_delay);
  EXPECT_EQ(settings.reserve, Settings{}.reserve);
}

TEST_ON(small_pages, SettingsReader, AnUnknownNameGetsTheListOfKnownOnes) {
  EXPECT_THAT(read_environment({"ARENA_DESING=arenas"}), testing::ContainsRegex("ARENA_DESING.* ARENA_DESIGN "));
}

TEST_ON(small_pages, SettingsReader, ASetuidProgramTakesNone) {
  fake::run_as_setuid();
  EXPECT_EQ(read_environment({"ARENA_PROFILE=heap", "ARENA_WRONG=1"}), "");
  EXPECT_TRUE(settings.profile.empty());
}

}  // namespace
}  // namespace arena

#include "settings/settings.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <cstring>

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
                              "ARENA_PROFILE_RATE=1k", "ARENA_PROFILE_SIGNAL=hup", "ARENA_SOFT_LIMIT=1.5G",
                              "ARENA_PROFILE_INTERVAL=7M", "ARENA_PROFILE_ACTIVE=off", "ARENAS=1", "A", "PATH=/bin"}),
            "");
  EXPECT_EQ(settings.design, DesignName::kPerThread);
  EXPECT_FALSE(settings.thread_cache || settings.huge_pages != HugePages::kOff || settings.profile_active);
  EXPECT_EQ(settings.helper_thread, HelperThread::kOff);
  EXPECT_EQ(settings.soft_limit, 3 * kGiB / 2);
  EXPECT_EQ(settings.profile_interval, 7 * kMiB);
  EXPECT_EQ(settings.max_arenas, 3U);
  EXPECT_EQ(settings.return_delay, os::kForever);
  EXPECT_EQ(settings.reserve, 5 * kMiB);
  EXPECT_EQ(settings.stats, StatsFormat::kJson);
  EXPECT_EQ(settings.profile.text(), "/My Heap=1");
  EXPECT_EQ(settings.profile_rate, kKiB);
  EXPECT_EQ(settings.profile_signal, SIGHUP);
}

TEST_ON(small_pages, SettingsReader, AValuePastItsLimitIsNamedAndChangesNothing) {
  for (const char* entry : {"ARENA_MAX_ARENAS=0", "ARENA_MAX_ARENAS=1025", "ARENA_RETURN_DELAY=25h", "ARENA_RESERVE=2T",
                            "ARENA_PROFILE_RATE=0", "ARENA_DESIGN=fast", "ARENA_STATS=xml", "ARENA_SOFT_LIMIT=80%",
                            "ARENA_PROFILE_INTERVAL=2T"}) {
    EXPECT_THAT(read_environment({entry}), testing::HasSubstr(std::string("ignoring ") + entry + ": expected "));
  }
  EXPECT_EQ(settings.max_arenas, Settings{}.max_arenas);
  EXPECT_EQ(settings.return_delay, Settings{}.return_delay);
  EXPECT_EQ(settings.reserve, Settings{}.reserve);
}

std::string value_after(const char* name, const char* value) {
  Settings target;
  target.soft_limit = kMiB;
  target.profile_interval = kMiB;
  apply_setting(target, std::string(name) + "=" + value);
  std::array<char, 32> text{};
  Output out(text);
  write_setting(out, target, find_setting(name).value_or(0));
  return std::string(out.held()) + fake::take_messages();
}

TEST_ON(small_pages, SettingsReader, MaxLiftsEveryLimit) {
  for (const char* word : {"max", "MAX\n", "unlimited", "infinity"}) {
    EXPECT_EQ(value_after("ARENA_SOFT_LIMIT", word), "0");
    EXPECT_EQ(value_after("ARENA_PROFILE_INTERVAL", word), "0");
    EXPECT_EQ(value_after("ARENA_RESERVE", word), "1TiB");
    EXPECT_EQ(value_after("ARENA_MAX_ARENAS", word), "1024");
    EXPECT_EQ(value_after("ARENA_RETURN_DELAY", word), "never");
  }
}

TEST_ON(small_pages, SettingsReader, NeverTurnsOffWhateverCanBeOff) {
  for (const char* name : {"ARENA_THREAD_CACHE", "ARENA_HELPER_THREAD", "ARENA_HUGE_PAGES", "ARENA_PROFILE_ACTIVE"}) {
    EXPECT_EQ(value_after(name, "never"), "off") << name;
  }
  for (const char* name : {"ARENA_STATS", "ARENA_SOFT_LIMIT", "ARENA_PROFILE_INTERVAL"}) {
    EXPECT_EQ(value_after(name, "never"), "0") << name;
  }
  EXPECT_EQ(value_after("ARENA_PROFILE_SIGNAL", "never"), "");
}

TEST_ON(small_pages, SettingsReader, AnUnknownNameGetsTheListOfKnownOnes) {
  EXPECT_THAT(read_environment({"ARENA_DESING=arenas"}),
              testing::ContainsRegex("ARENA_DESING.* ARENA_DESIGN .* ARENA_PROFILE_ACTIVE\n"));
}

TEST_ON(small_pages, SettingsReader, TheHelperMayBeAskedForAlways) {
  EXPECT_EQ(read_environment({"ARENA_HELPER_THREAD= Always"}), "");
  EXPECT_EQ(settings.helper_thread, HelperThread::kAlways);
}

TEST(SettingsWriter, DamagedSettingsGiveBoundedText) {
  Settings damaged;
  std::memset(static_cast<void*>(&damaged), 0xfe, sizeof damaged);
  for (size_t setting = 0; setting < kSettingCount; ++setting) {
    std::array<char, PATH_MAX> text{};
    Output out(text);
    write_setting(out, damaged, setting);
    EXPECT_LT(out.total(), setting == find_setting("ARENA_PROFILE") ? text.size() : 32);
    if (setting == find_setting("ARENA_DESIGN") || setting == find_setting("ARENA_HUGE_PAGES")) {
      EXPECT_EQ(out.held(), "?");
    }
  }
}

TEST_ON(small_pages, SettingsReader, ASetuidProgramTakesNone) {
  fake::run_as_setuid();
  EXPECT_EQ(read_environment({"ARENA_PROFILE=heap", "ARENA_WRONG=1"}), "");
  EXPECT_TRUE(settings.profile.empty());
}

}  // namespace
}  // namespace arena

// Settings that a program reads and changes while it runs.
#include <arena.h>
#include <gmock/gmock.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <thread>

#include "support/run.hpp"

namespace support {
namespace {

std::string value_of(const char* name) {
  std::array<char, 4096> text{};
  const int length = arena_get(name, text.data(), text.size());
  EXPECT_EQ(length, std::strlen(text.data())) << name;
  return text.data();
}

int error_of_setting(const char* name, const char* value) { return arena_set(name, value) == 0 ? 0 : errno; }

TEST(SettingsAtRunTime, TheValuesInForceAreTheEnvironmentsOrTheDefaults) {
  IN_FRESH_PROCESS("ARENA_DESIGN=One_Lock", "ARENA_SOFT_LIMIT=1.5g", "ARENA_HELPER_THREAD=no");
  EXPECT_EQ(value_of("ARENA_DESIGN"), "one-lock");
  EXPECT_EQ(value_of("ARENA_SOFT_LIMIT"), "1536MiB");
  EXPECT_EQ(value_of("ARENA_HELPER_THREAD"), "off");
  EXPECT_EQ(value_of("ARENA_RETURN_DELAY"), "1s");
  EXPECT_EQ(value_of("ARENA_PROFILE"), "");
}

TEST(SettingsAtRunTime, AChangeTakesTheVariablesSpellingsAndAnEmptyValueUndoesIt) {
  IN_FRESH_PROCESS();
  const std::array<std::array<const char*, 3>, 9> changes{{{"ARENA_RETURN_DELAY", " 0.25 S\r\n", "250ms"},
                                                           {"arena_return_delay", "Never", "never"},
                                                           {"ARENA_RESERVE", "1000", "1000"},
                                                           {"Arena-Reserve", "0", "0"},
                                                           {"ARENA_HUGE_PAGES", "No", "off"},
                                                           {"ARENA_SOFT_LIMIT", "2048 mb", "2GiB"},
                                                           {"ARENA_PROFILE_RATE", "64k", "64KiB"},
                                                           {"ARENA_PROFILE_INTERVAL", "1T", "1TiB"},
                                                           {"ARENA_PROFILE_ACTIVE", "0", "off"}}};
  for (const auto& [name, typed, shown] : changes) {
    const std::string before = value_of(name);
    EXPECT_EQ(arena_set(name, typed), 0) << name;
    EXPECT_EQ(value_of(name), shown);
    EXPECT_EQ(arena_set(name, " "), 0) << name;
    EXPECT_EQ(value_of(name), before);
  }
}

TEST(SettingsAtRunTime, AFailureNamesItsCauseAndChangesNothing) {
  IN_FRESH_PROCESS("ARENA_RESERVE=5M");
  EXPECT_EQ(error_of_setting("ARENA_RESERVES", "1M"), ENOENT);
  EXPECT_EQ(error_of_setting(nullptr, "1M"), EINVAL);
  for (const char* value : {"lots", "-1", "2T", static_cast<const char*>(nullptr)}) {
    EXPECT_EQ(error_of_setting("ARENA_RESERVE", value), EINVAL);
  }
  EXPECT_EQ(value_of("ARENA_RESERVE"), "5MiB");
  EXPECT_EQ(error_of_setting("ARENA_PROFILE", std::string(4096, 'x').c_str()), EINVAL);
  for (const char* name :
       {"ARENA_DESIGN", "ARENA_THREAD_CACHE", "ARENA_MAX_ARENAS", "ARENA_HELPER_THREAD", "ARENA_STATS"}) {
    const std::string before = value_of(name);
    EXPECT_EQ(error_of_setting(name, "1"), EPERM);
    EXPECT_EQ(value_of(name), before);
  }
  EXPECT_EQ(arena_get("PATH", nullptr, 0), -1);
  EXPECT_EQ(errno, ENOENT);
}

TEST(SettingsAtRunTime, TheProfilesFileAndSignalAreChosenOnce) {
  EXPECT_EQ(0, in_child([] {  // which ends without writing a profile
              return arena_set("ARENA_PROFILE", "first") == 0 && arena_set("ARENA_PROFILE", "first") == 0 &&
                     error_of_setting("ARENA_PROFILE", "second") == EPERM && value_of("ARENA_PROFILE") == "first" &&
                     arena_set("ARENA_PROFILE_SIGNAL", "sigusr2") == 0 &&
                     error_of_setting("ARENA_PROFILE_SIGNAL", "") == EPERM &&
                     value_of("ARENA_PROFILE_SIGNAL") == "USR2";
            }));
}

TEST(SettingsAtRunTime, AValueIsCutToFitAsBySnprintf) {
  std::array<char, 5> text{'x', 'x', 'x', 'x', 'x'};
  EXPECT_EQ(arena_get("ARENA_PROFILE_RATE", nullptr, 0), 6);
  EXPECT_EQ(arena_get("ARENA_PROFILE_RATE", text.data(), 4), 6);
  EXPECT_THAT(text, testing::ElementsAre('5', '1', '2', '\0', 'x'));
}

TEST(SettingsAtRunTime, ThreadsThatChangeASettingAtOnceSeeWholeValues) {
  IN_FRESH_PROCESS();
  const auto steer = [](const char* value) {
    for (int i = 0; i < 5000; ++i) {
      ASSERT_EQ(arena_set("ARENA_RESERVE", value), 0);
      ASSERT_THAT(value_of("ARENA_RESERVE"), testing::AnyOf("1TiB", "4097"));
      free(malloc(100'000));
    }
  };
  const std::jthread other(steer, "1T");
  steer("4097");
}

TEST(SettingsAtRunTime, ANewDelayDecidesWhetherFreedMemoryStays) {
  IN_FRESH_PROCESS();
  const auto kept_with = [](const char* delay) {
    EXPECT_EQ(arena_set("ARENA_RETURN_DELAY", delay), 0);
    std::array<void*, 64> blocks{};
    for (void*& block : blocks) block = std::memset(malloc(1 << 20), 1, 1 << 20);
    for (void* block : blocks) free(block);
    arena_stats stats;
    arena_stats_read(&stats, sizeof stats);
    return stats.resident_bytes >> 20;
  };
  EXPECT_GE(kept_with("never"), 60U);
  EXPECT_LE(kept_with("0"), 16U);
}

}  // namespace
}  // namespace support

// Settings as people type them, seen from outside a program that prints its design.
#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "support/run.hpp"

namespace support {
namespace {

using testing::HasSubstr;

Outcome start_with(const Strings& settings) {
  Strings command{"env", "-i"};
  command.insert(command.end(), settings.begin(), settings.end());
  command.emplace_back(PRINT_DESIGN);
  return run(command);
}

// The program goes on with the default design, after one line that has all of `words`.
void expect_one_warning(const std::string& setting, const Strings& words) {
  const Outcome outcome = start_with({setting});
  SCOPED_TRACE(setting.substr(0, 100) + " gave " + outcome.err);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "tiered\n");
  EXPECT_TRUE(outcome.err.starts_with("arena: ") && outcome.err.ends_with('\n'));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
  for (const std::string& word : words) EXPECT_THAT(outcome.err, HasSubstr(word));
}

TEST(Settings, TheDefaultDesignIsTiered) { EXPECT_EQ(start_with({}), success("tiered\n")); }

TEST(Settings, ADesignMayBeTypedInAnyCaseWithSpacesAndUnderscores) {
  for (const char* typed : {"one-lock", "ONE-LOCK", "One_Lock", "  one-lock ", "\tone_lock\r\n"}) {
    EXPECT_EQ(start_with({std::string("ARENA_DESIGN=") + typed}), success("one-lock\n")) << typed;
  }
  EXPECT_EQ(start_with({"ARENA_DESIGN=Per_Thread"}), success("per-thread\n"));
  EXPECT_EQ(start_with({"ARENA_DESIGN=Arenas"}), success("arenas\n"));
}

TEST(Settings, SizesDurationsAndSwitchesMayBeTypedInTheUsualWays) {
  for (const char* setting :
       {"ARENA_RESERVE=0", "ARENA_RESERVE=65536", "ARENA_RESERVE=64M", "ARENA_RESERVE=64MiB", "ARENA_RESERVE= 64 mb ",
        "ARENA_RESERVE=512k", "ARENA_RESERVE=1G", "ARENA_RETURN_DELAY=500ms", "ARENA_RETURN_DELAY=2 S",
        "ARENA_RETURN_DELAY=Never", "ARENA_HELPER_THREAD=OFF", "ARENA_HELPER_THREAD=0", "ARENA_HUGE_PAGES= on",
        "ARENA_HUGE_PAGES=false", "ARENA_THREAD_CACHE=Off\r", "ARENA_MAX_ARENAS= 4 "}) {
    EXPECT_EQ(start_with({setting}), success("tiered\n")) << setting;
  }
}

TEST(Settings, AnEmptyValueMeansTheDefault) {
  EXPECT_EQ(start_with({"ARENA_DESIGN=", "ARENA_RESERVE=", "ARENA_HUGE_PAGES= "}), success("tiered\n"));
}

TEST(Settings, AWrongValueGetsOneLineThatNamesItAndTheChoices) {
  expect_one_warning("ARENA_DESIGN=fastest", {"ARENA_DESIGN", "fastest", "tiered", "arenas", "per-thread", "one-lock"});
  expect_one_warning("ARENA_DESIGN=one", {"ARENA_DESIGN"});
  expect_one_warning("ARENA_DESIGN=one-locks", {"ARENA_DESIGN"});
  expect_one_warning("ARENA_HUGE_PAGES=maybe", {"ARENA_HUGE_PAGES", "maybe", "on", "off"});
  expect_one_warning("ARENA_RETURN_DELAY=soon", {"ARENA_RETURN_DELAY", "soon"});
  expect_one_warning("ARENA_RESERVE=64 parsecs", {"ARENA_RESERVE", "64 parsecs"});
}

TEST(Settings, ANumberOutOfRangeIsAWrongValue) {
  for (const char* value : {"-1", "18446744073709551616", "17179869184G", "M"}) {
    expect_one_warning(std::string("ARENA_RESERVE=") + value, {"ARENA_RESERVE"});
  }
  expect_one_warning("ARENA_MAX_ARENAS=-3", {"ARENA_MAX_ARENAS"});
  expect_one_warning("ARENA_RETURN_DELAY=18446744073709551615s", {"ARENA_RETURN_DELAY"});
}

TEST(Settings, AWarningStaysOneLineWhateverTheValueHolds) {
  expect_one_warning("ARENA_DESIGN=two\nlines", {"ARENA_DESIGN"});
  expect_one_warning("ARENA_DESIGN=%s%n", {"%s%n"});
  expect_one_warning("ARENA_DESIGN=" + std::string(100'000, 'x'), {"ARENA_DESIGN", "tiered"});
}

TEST(Settings, AnUnknownNameGetsOneLineThatNamesItAndTheChoices) {
  expect_one_warning("ARENA_DESING=arenas", {"ARENA_DESING", "ARENA_DESIGN"});
  expect_one_warning("ARENA_DESIGNS=arenas", {"ARENA_DESIGNS"});
}

TEST(Settings, AWrongOneDoesNotSpoilTheOthers) {
  EXPECT_EQ(start_with({"ARENA_COLOUR=red", "ARENA_RESERVE=lots", "ARENA_DESIGN=arenas"}).out, "arenas\n");
}

TEST(Settings, OtherProgramsVariablesAreLeftAlone) {
  EXPECT_EQ(start_with({"MALLOC_ARENA_MAX=2", "ARENAS=3", "ARENA=x"}), success("tiered\n"));
}

}  // namespace
}  // namespace support

#include "settings/settings.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <climits>

#include "os/report.hpp"
#include "settings/values.hpp"

namespace arena {
namespace {

using std::string_view;

constexpr string_view kPrefix = "ARENA_";
constexpr os::Milliseconds kLongestDelay = os::Milliseconds{24} * 60 * 60 * 1000;
constexpr size_t kLongestEcho = 64;  // of a wrong value, so that the choices still fit on the line

template <typename Field, typename Value>
bool assign(Field& field, std::optional<Value> value) {
  if (value) field = *value;
  return value.has_value();
}

std::optional<uint64_t> within(std::optional<uint64_t> value, uint64_t least, uint64_t most) {
  return value && *value >= least && *value <= most ? value : std::nullopt;
}

std::optional<DesignName> parse_design(string_view text) {
  for (size_t i = 0; i < kDesignNames.size(); ++i) {
    if (values::same_word(text, kDesignNames[i])) return static_cast<DesignName>(i);
  }
  return std::nullopt;
}

std::optional<uint64_t> parse_delay(string_view text) {
  return values::same_word(text, "never") ? os::kForever : within(values::parse_duration(text), 0, kLongestDelay);
}

std::optional<StatsFormat> parse_stats(string_view text) {
  if (values::same_word(text, "json")) return StatsFormat::kJson;
  const std::optional<bool> on = values::parse_switch(text);
  return on ? std::optional(*on ? StatsFormat::kText : StatsFormat::kOff) : std::nullopt;
}

std::optional<string_view> parse_path(string_view text) {
  return text.size() < PATH_MAX ? std::optional(text) : std::nullopt;
}

struct Setting {
  string_view name;
  string_view choices;
  bool (*apply)(Settings&, string_view);
};

constexpr std::array<Setting, 11> kSettings{{
    {"ARENA_DESIGN", "tiered, arenas, per-thread or one-lock",
     [](Settings& to, string_view text) { return assign(to.design, parse_design(text)); }},
    {"ARENA_THREAD_CACHE", "on or off",
     [](Settings& to, string_view text) { return assign(to.thread_cache, values::parse_switch(text)); }},
    {"ARENA_MAX_ARENAS", "a number from 1 to 1024",
     [](Settings& to, string_view text) {
       return assign(to.max_arenas, within(values::parse_count(text), 1, kMostArenas));
     }},
    {"ARENA_RETURN_DELAY", "a time up to 24h, such as 500ms or 2s, or never",
     [](Settings& to, string_view text) { return assign(to.return_delay, parse_delay(text)); }},
    {"ARENA_RESERVE", "a size up to 1TiB, such as 0 or 64MiB",
     [](Settings& to, string_view text) {
       return assign(to.reserve, within(values::parse_size(text), 0, kGiB * kKiB));
     }},
    {"ARENA_HELPER_THREAD", "on or off",
     [](Settings& to, string_view text) { return assign(to.helper_thread, values::parse_switch(text)); }},
    {"ARENA_HUGE_PAGES", "on or off",
     [](Settings& to, string_view text) { return assign(to.huge_pages, values::parse_switch(text)); }},
    {"ARENA_STATS", "0, 1 or json", [](Settings& to, string_view text) { return assign(to.stats, parse_stats(text)); }},
    {"ARENA_PROFILE", "a file name of under 4096 bytes",
     [](Settings& to, string_view text) { return assign(to.profile, parse_path(text)); }},
    {"ARENA_PROFILE_RATE", "a size from 1 to 1TiB, such as 512KiB",
     [](Settings& to, string_view text) {
       return assign(to.profile_rate, within(values::parse_size(text), 1, kGiB * kKiB));
     }},
    {"ARENA_PROFILE_SIGNAL", "USR1, USR2, HUP, INT, QUIT, ALRM, TERM, URG, PROF, WINCH or a real-time signal's number",
     [](Settings& to, string_view text) { return assign(to.profile_signal, values::parse_signal(text)); }},
}};

// "ARENA_DESIGN ARENA_THREAD_CACHE ...", put together while compiling.
constexpr auto kAllNames = [] {
  std::array<char, 256> text{};
  size_t length = 0;
  for (const Setting& setting : kSettings) {
    text[length++] = ' ';
    for (const char character : setting.name) text[length++] = character;
  }
  return text;
}();

string_view start_of(string_view text, size_t length) { return {text.data(), std::min(text.size(), length)}; }

}  // namespace

void apply_setting(Settings& target, string_view entry) {
  const size_t equals = entry.find('=');
  if (equals == string_view::npos || !values::same_word(start_of(entry, kPrefix.size()), kPrefix)) return;
  const string_view name = start_of(entry, equals);
  entry.remove_prefix(equals + 1);
  const string_view value = values::trim(entry);

  for (const Setting& setting : kSettings) {
    if (!values::same_word(name, setting.name)) continue;
    if (!value.empty() && !setting.apply(target, value)) {
      warn({"ignoring ", setting.name, "=", start_of(value, kLongestEcho), ": expected ", setting.choices});
    }
    return;
  }
  warn({"ignoring unknown setting ", start_of(name, kLongestEcho), "; the settings are", kAllNames.data()});
}

void read_settings(char** environment) {
  if (getauxval(AT_SECURE) != 0) return;  // secure_getenv's rule: a setuid program takes no settings
  for (char** entry = environment; *entry != nullptr; ++entry) {
    if (**entry == 'A' || **entry == 'a') apply_setting(settings, *entry);
  }
}

}  // namespace arena

#include "settings/settings.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <span>

#include "os/report.hpp"
#include "settings/cgroup.hpp"
#include "settings/values.hpp"

namespace arena {
namespace {

using std::string_view;

constexpr string_view kPrefix = "ARENA_";
constexpr os::Milliseconds kLongestDelay = os::Milliseconds{24} * 60 * 60 * 1000;
constexpr size_t kTiB = kGiB * kKiB;
constexpr size_t kLongestEcho = 64;  // of a wrong value, so that the choices still fit on the line

// ---- From text ----

template <typename Field, typename Value>
Change assign(Field& field, std::optional<Value> value) {
  if (!value) return Change::kWrongValue;
  field = *value;
  return Change::kMade;
}

// To repeat the value in force is no change.
template <typename Field, typename Value>
Change assign_once(Field& field, std::optional<Value> value, Value in_force) {
  if (!value) return Change::kWrongValue;
  return *value == in_force || (*value != Value{} && field.set_once(*value)) ? Change::kMade : Change::kTooLate;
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
  if (values::same_word(text, "never") || values::means_no_limit(text)) return os::kForever;
  return within(values::parse_duration(text), 0, kLongestDelay);
}

std::optional<uint64_t> parse_max_arenas(string_view text) {
  return values::means_no_limit(text) ? kMostArenas : within(values::parse_count(text), 1, kMostArenas);
}

std::optional<uint64_t> parse_reserve(string_view text) {
  return values::means_no_limit(text) ? kTiB : within(values::parse_size(text), 0, kTiB);
}

// For an enum whose values mean off, on and `third`.
template <typename Choice>
std::optional<Choice> parse_switch_or(string_view third, string_view text) {
  if (values::same_word(text, third)) return Choice{2};
  const std::optional<bool> on = values::parse_switch(text);
  return on ? std::optional(static_cast<Choice>(*on)) : std::nullopt;
}

bool means_none(string_view text) { return values::same_word(text, "none") || values::parse_switch(text) == false; }

// For a threshold, which is never reached if there is none.
std::optional<uint64_t> parse_size_or_none(string_view text) {
  return means_none(text) || values::means_no_limit(text) ? 0 : values::parse_size(text);
}

std::optional<int> parse_signal_or_none(string_view text) {
  return text.empty() || means_none(text) ? 0 : values::parse_signal(text);
}

std::optional<uint64_t> parse_limit(string_view text) {
  return values::same_word(text, "cgroup") ? cgroup::memory_limit() : parse_size_or_none(text);
}

std::optional<string_view> parse_path(string_view text) {
  return text.size() <= FileName::kLongest ? std::optional(text) : std::nullopt;
}

// ---- To text ----

constexpr std::array<string_view, 2> kSwitchNames{"off", "on"};
constexpr std::array<string_view, 3> kSwitchOrAlwaysNames{"off", "on", "always"};
constexpr std::array<string_view, 3> kStatsNames{"0", "1", "json"};

// A bool or an enum is read as a byte, since it may hold none of its values.
template <typename Field>
void write_choice(Output& out, const Field& field, std::span<const string_view> names) {
  static_assert(sizeof field == 1);
  const uint8_t choice = __atomic_load_n(reinterpret_cast<const uint8_t*>(&field), __ATOMIC_RELAXED);
  out << (choice < names.size() ? names[choice] : "?");
}

void write_delay(Output& out, os::Milliseconds delay) {
  if (delay != os::kForever) return values::write_duration(out, delay);
  out << "never";
}

// ---- The table ----

enum class Changes : uint8_t { kAtStart, kAnyTime };

struct Setting {
  string_view name;
  string_view choices;
  Changes changes;
  Change (*apply)(Settings&, string_view);
  void (*write)(Output&, const Settings&);
};

constexpr std::array<Setting, kSettingCount> kSettings{{
    {"ARENA_DESIGN", "tiered, arenas, per-thread or one-lock", Changes::kAtStart,
     [](Settings& to, string_view text) { return assign(to.design, parse_design(text)); },
     [](Output& out, const Settings& from) { write_choice(out, from.design, kDesignNames); }},
    {"ARENA_THREAD_CACHE", "on or off", Changes::kAtStart,
     [](Settings& to, string_view text) { return assign(to.thread_cache, values::parse_switch(text)); },
     [](Output& out, const Settings& from) { write_choice(out, from.thread_cache, kSwitchNames); }},
    {"ARENA_MAX_ARENAS", "a number from 1 to 1024, or max", Changes::kAtStart,
     [](Settings& to, string_view text) { return assign(to.max_arenas, parse_max_arenas(text)); },
     [](Output& out, const Settings& from) { out << from.max_arenas; }},
    {"ARENA_RETURN_DELAY", "a time up to 24h, such as 500ms or 2s, or never", Changes::kAnyTime,
     [](Settings& to, string_view text) { return assign(to.return_delay, parse_delay(text)); },
     [](Output& out, const Settings& from) { write_delay(out, from.return_delay); }},
    {"ARENA_RESERVE", "a size up to 1TiB, such as 0 or 64MiB, or max", Changes::kAnyTime,
     [](Settings& to, string_view text) { return assign(to.reserve, parse_reserve(text)); },
     [](Output& out, const Settings& from) { values::write_size(out, from.reserve); }},
    {"ARENA_SOFT_LIMIT", "a size such as 2GiB, max for none, or cgroup where /proc and the control groups are mounted",
     Changes::kAnyTime, [](Settings& to, string_view text) { return assign(to.soft_limit, parse_limit(text)); },
     [](Output& out, const Settings& from) { values::write_size(out, from.soft_limit); }},
    {"ARENA_HELPER_THREAD", "on, off or always", Changes::kAtStart,
     [](Settings& to, string_view text) {
       return assign(to.helper_thread, parse_switch_or<HelperThread>("always", text));
     },
     [](Output& out, const Settings& from) { write_choice(out, from.helper_thread, kSwitchOrAlwaysNames); }},
    {"ARENA_HUGE_PAGES", "on, off or always", Changes::kAnyTime,
     [](Settings& to, string_view text) { return assign(to.huge_pages, parse_switch_or<HugePages>("always", text)); },
     [](Output& out, const Settings& from) { write_choice(out, from.huge_pages, kSwitchOrAlwaysNames); }},
    {"ARENA_STATS", "0, 1 or json", Changes::kAtStart,
     [](Settings& to, string_view text) { return assign(to.stats, parse_switch_or<StatsFormat>("json", text)); },
     [](Output& out, const Settings& from) { write_choice(out, from.stats, kStatsNames); }},
    {"ARENA_PROFILE", "a file name of under 4096 bytes", Changes::kAnyTime,
     [](Settings& to, string_view text) { return assign_once(to.profile, parse_path(text), to.profile.text()); },
     [](Output& out, const Settings& from) { out << from.profile.text(); }},
    {"ARENA_PROFILE_RATE", "a size from 1 to 1TiB, such as 512KiB", Changes::kAnyTime,
     [](Settings& to, string_view text) { return assign(to.profile_rate, within(values::parse_size(text), 1, kTiB)); },
     [](Output& out, const Settings& from) { values::write_size(out, from.profile_rate); }},
    {"ARENA_PROFILE_SIGNAL", "USR1, USR2, HUP, INT, QUIT, ALRM, TERM, URG, PROF, WINCH or a real-time signal's number",
     Changes::kAnyTime,
     [](Settings& to, string_view text) {
       return assign_once(to.profile_signal, parse_signal_or_none(text), int{to.profile_signal});
     },
     [](Output& out, const Settings& from) { values::write_signal(out, from.profile_signal); }},
    {"ARENA_PROFILE_INTERVAL", "a size up to 1TiB, such as 100MiB, or 0 for none", Changes::kAnyTime,
     [](Settings& to, string_view text) {
       return assign(to.profile_interval, within(parse_size_or_none(text), 0, kTiB));
     },
     [](Output& out, const Settings& from) { values::write_size(out, from.profile_interval); }},
    {"ARENA_PROFILE_ACTIVE", "on or off", Changes::kAnyTime,
     [](Settings& to, string_view text) { return assign(to.profile_active, values::parse_switch(text)); },
     [](Output& out, const Settings& from) { write_choice(out, from.profile_active, kSwitchNames); }},
}};

// "ARENA_DESIGN ARENA_THREAD_CACHE ...", put together while compiling.
constexpr auto kAllNames = [] {
  std::array<char, 288> text{};
  size_t length = 0;
  for (const Setting& setting : kSettings) {
    text[length++] = ' ';
    for (const char character : setting.name) text[length++] = character;
  }
  return text;
}();

string_view start_of(string_view text, size_t length) { return {text.data(), std::min(text.size(), length)}; }

// Apart, for the stack that it takes.
[[gnu::noinline]] Change restore_default(Settings& target, const Setting& setting) {
  std::array<char, 32> text{};
  Output out(text);
  setting.write(out, Settings{});
  return setting.apply(target, out.held());
}

}  // namespace

[[gnu::noinline]] void apply_setting(Settings& target, string_view entry) {
  const size_t equals = entry.find('=');
  if (equals == string_view::npos || !values::same_word(start_of(entry, kPrefix.size()), kPrefix)) return;
  const string_view name = start_of(entry, equals);
  entry.remove_prefix(equals + 1);
  const string_view value = values::trim(entry);

  const std::optional<size_t> found = find_setting(name);
  if (!found) {
    return warn({"ignoring unknown setting ", start_of(name, kLongestEcho), "; the settings are", kAllNames.data()});
  }
  const Setting& setting = kSettings[*found];
  const Change change = value.empty() ? Change::kMade : setting.apply(target, value);
  if (change == Change::kMade) return;
  warn({"ignoring ", setting.name, "=", start_of(value, kLongestEcho), ": expected ",
        change == Change::kTooLate ? "it only once" : setting.choices});
}

[[gnu::hot]] void read_settings(char** environment) {
  if (getauxval(AT_SECURE) != 0) return;  // secure_getenv's rule: a setuid program takes no settings
  for (char** entry = environment; *entry != nullptr; ++entry) {
    const char* name = *entry;  // most variables are not worth a call
    if ((name[0] | ' ') == 'a' && (name[1] | ' ') == 'r' && (name[2] | ' ') == 'e') apply_setting(settings, *entry);
  }
}

std::optional<size_t> find_setting(string_view name) {
  for (size_t setting = 0; setting < kSettingCount; ++setting) {
    if (values::same_word(name, kSettings[setting].name)) return setting;
  }
  return std::nullopt;
}

string_view setting_name(size_t setting) { return kSettings[setting].name; }

string_view setting_choices(size_t setting) { return kSettings[setting].choices; }

Change change_setting(Settings& target, size_t setting, string_view value) {
  if (kSettings[setting].changes == Changes::kAtStart) return Change::kTooLate;
  value = values::trim(value);
  return value.empty() ? restore_default(target, kSettings[setting]) : kSettings[setting].apply(target, value);
}

void write_setting(Output& out, const Settings& source, size_t setting) { kSettings[setting].write(out, source); }

}  // namespace arena

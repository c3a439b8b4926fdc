// Any text gives a valid setting, or one clean line and no change. Case and padding make no difference.
#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "internal/fuzz/drivers.hpp"
#include "settings/settings.hpp"
#include "settings/values.hpp"

namespace arena::fuzz {
namespace {

std::string text_of(const Settings& from, size_t setting) {
  std::array<char, PATH_MAX> text{};
  Output out(text);
  write_setting(out, from, setting);
  REQUIRE(out.total() < (setting_name(setting) == "ARENA_PROFILE" ? text.size() : 32));
  return std::string(out.held());
}

// All but the file name, whose case matters.
std::string fields_of(const Settings& from) {
  std::string fields;
  for (size_t setting = 0; setting < kSettingCount; ++setting) {
    if (setting_name(setting) != "ARENA_PROFILE") fields += text_of(from, setting) + "\n";
  }
  return fields;
}

void write_any_bytes(Input& input) {
  std::array<uint8_t, sizeof(Settings)> bytes{};
  for (size_t i = 0; i < 8; ++i) bytes[input.below(offsetof(Settings, profile) + 8)] = input.below(256);
  const auto damaged = std::make_unique<Settings>();
  std::memcpy(static_cast<void*>(damaged.get()), bytes.data(), bytes.size());
  for (size_t setting = 0; setting < kSettingCount; ++setting) text_of(*damaged, setting);
}

Settings applied(const std::string& entry) {
  Settings result;
  apply_setting(result, entry);
  const std::string message = fake::take_messages();
  if (!message.empty()) {
    REQUIRE(message.starts_with("arena: ") && message.back() == '\n');
    REQUIRE(std::ranges::count_if(message, [](unsigned char letter) { return letter < ' '; }) == 1);
    REQUIRE(fields_of(result) == fields_of({}) && result.profile.empty());
  }
  REQUIRE(result.max_arenas >= 1 && result.max_arenas <= kMostArenas && result.profile_rate != 0);
  return result;
}

void compare_with_wide_arithmetic(Input& input) {
  constexpr std::array<const char*, 5> kUnits{"B", "k", " MiB", "gb", "T"};
  const uint64_t whole = input.size(63);
  const size_t hundredths = input.below(100);
  const size_t unit = input.below(kUnits.size());
  const __uint128_t expected = ((__uint128_t{whole} * 100 + hundredths) << (10 * unit)) / 100;
  const std::optional<uint64_t> parsed =
      values::parse_size(std::to_string(whole) + "." + std::to_string(100 + hundredths).substr(1) + kUnits[unit]);
  REQUIRE(expected > UINT64_MAX ? !parsed : parsed == static_cast<uint64_t>(expected));
}

}  // namespace

void drive_settings(Input input) {
  const size_t setting = input.below(kSettingCount + 2);
  write_any_bytes(input);
  compare_with_wide_arithmetic(input);
  std::string entry = setting == kSettingCount ? "ARENA_" : "";
  if (setting < kSettingCount) entry = std::string(setting_name(setting)) + "=";
  entry += input.rest();
  std::string shouted = entry + " \r\n";
  for (char& letter : shouted) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  REQUIRE(fields_of(applied(entry)) == fields_of(applied(shouted)));
  if (setting >= kSettingCount) return;
  const std::string written = text_of(applied(entry), setting);
  REQUIRE(text_of(applied(std::string(setting_name(setting)) + "=" + written), setting) == written);
}

}  // namespace arena::fuzz

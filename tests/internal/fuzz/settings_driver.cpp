// Any text gives a valid setting, or one clean line and no change. Case and padding make no difference.
#include <algorithm>
#include <string>
#include <tuple>

#include "internal/fuzz/drivers.hpp"
#include "settings/settings.hpp"
#include "settings/values.hpp"

namespace arena::fuzz {
namespace {

// All but the file name, whose case matters.
auto fields_of(const Settings& from) {
  return std::tuple(from.design, from.thread_cache, from.max_arenas, from.return_delay, from.reserve,
                    from.helper_thread, from.huge_pages, from.stats, from.profile_rate, from.profile_signal);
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
  constexpr std::array<const char*, 13> kStarts{"ARENA_DESIGN=",
                                                "ARENA_THREAD_CACHE=",
                                                "ARENA_MAX_ARENAS=",
                                                "ARENA_RETURN_DELAY=",
                                                "ARENA_RESERVE=",
                                                "ARENA_HELPER_THREAD=",
                                                "ARENA_HUGE_PAGES=",
                                                "ARENA_STATS=",
                                                "ARENA_PROFILE=",
                                                "ARENA_PROFILE_RATE=",
                                                "ARENA_PROFILE_SIGNAL=",
                                                "ARENA_",
                                                ""};
  compare_with_wide_arithmetic(input);
  std::string entry = kStarts[input.below(kStarts.size())];
  entry += input.rest();
  std::string shouted = entry + " \r\n";
  for (char& letter : shouted) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  REQUIRE(fields_of(applied(entry)) == fields_of(applied(shouted)));
}

}  // namespace arena::fuzz

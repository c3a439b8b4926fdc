#include "settings/values.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include "base/bits.hpp"

namespace arena::values {
namespace {

// Words, separated by spaces, that all mean `value`. The first is the one that we write.
struct Meaning {
  std::string_view words;
  uint64_t value;
};

constexpr std::array<Meaning, 2> kSwitches{{{"on 1 true yes", 1}, {"off 0 false no never", 0}}};
constexpr std::array<Meaning, 1> kNoLimit{{{"max unlimited infinity", 1}}};  // of cgroups, ulimit and systemd
constexpr std::array<Meaning, 7> kSizeUnits{{{"B byte bytes", 1},
                                             {"KiB k kb ki", kKiB},
                                             {"MiB m mb mi", kMiB},
                                             {"GiB g gb gi", kGiB},
                                             {"TiB t tb ti", bit(40)},
                                             {"PiB p pb pi", bit(50)},
                                             {"EiB e eb ei", bit(60)}}};
constexpr std::array<Meaning, 4> kTimeUnits{{{"ms msec millisecond milliseconds", 1},
                                             {"s sec secs second seconds", 1000},
                                             {"min m mins minute minutes", 60'000},
                                             {"h hour hours", 3'600'000}}};
constexpr std::array<Meaning, 10> kSignals{{{"HUP", SIGHUP},
                                            {"INT", SIGINT},
                                            {"QUIT", SIGQUIT},
                                            {"USR1", SIGUSR1},
                                            {"USR2", SIGUSR2},
                                            {"ALRM", SIGALRM},
                                            {"TERM", SIGTERM},
                                            {"URG", SIGURG},
                                            {"PROF", SIGPROF},
                                            {"WINCH", SIGWINCH}}};

bool is_space(char character) { return character == ' ' || (character >= '\t' && character <= '\r'); }
bool is_digit(char character) { return character >= '0' && character <= '9'; }

char fold(char character) {
  if (character >= 'A' && character <= 'Z') return static_cast<char>(character - 'A' + 'a');
  return character == '_' ? '-' : character;
}

// Removes and returns the longest start of `text` whose characters all pass.
template <typename Test>
std::string_view take_while(std::string_view& text, Test passes) {
  const auto length = static_cast<size_t>(std::find_if_not(text.begin(), text.end(), passes) - text.begin());
  const std::string_view taken{text.data(), length};
  text.remove_prefix(length);
  return taken;
}

std::optional<uint64_t> look_up(std::string_view text, std::span<const Meaning> meanings) {
  for (auto [words, value] : meanings) {
    for (; !words.empty(); take_while(words, is_space)) {
      if (same_word(text, take_while(words, [](char character) { return character != ' '; }))) return value;
    }
  }
  return std::nullopt;
}

// "e6" or "E+6".
std::optional<uint64_t> parse_power_of_ten(std::string_view text) {
  constexpr uint64_t kLargestExponent = 18;  // ten times such a unit still fits in 64 bits
  if (text.empty() || fold(text.front()) != 'e') return std::nullopt;
  text.remove_prefix(text.size() > 1 && text[1] == '+' ? 2 : 1);
  const std::optional<uint64_t> exponent = parse_count(text);
  if (!exponent || *exponent > kLargestExponent) return std::nullopt;
  uint64_t power = 1;
  for (uint64_t done = 0; done < *exponent; ++done) power *= 10;
  return power;
}

std::optional<uint64_t> parse_unit(std::string_view text, std::span<const Meaning> units) {
  if (text.empty()) return 1;
  const std::optional<uint64_t> named = look_up(text, units);
  return named ? named : parse_power_of_ten(text);
}

std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Meaning> units) {
  text = trim(text);
  const std::string_view digits = take_while(text, is_digit);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_while(text, is_digit);
    if (text.empty()) return std::nullopt;  // "1.5" was meant in some larger unit, and we cannot know which
  }
  const std::optional<uint64_t> whole = digits.empty() && !fraction.empty() ? 0 : parse_count(digits);
  const std::optional<uint64_t> unit = parse_unit(text, units);
  if (!whole || !unit) return std::nullopt;

  uint64_t part = 0;
  for (; !fraction.empty(); fraction.remove_suffix(1)) {
    part = (part + static_cast<uint64_t>(fraction.back() - '0') * *unit) / 10;
  }
  uint64_t total = 0;
  if (__builtin_mul_overflow(*whole, *unit, &total) || __builtin_add_overflow(total, part, &total)) return std::nullopt;
  return total;
}

std::string_view first_word(std::string_view words) {
  return take_while(words, [](char character) { return character != ' '; });
}

void write_quantity(Output& out, uint64_t total, std::span<const Meaning> units) {
  while (total % units.back().value != 0) units = units.first(units.size() - 1);
  out << total / units.back().value;
  if (total != 0) out << first_word(units.back().words);
}

}  // namespace

std::string_view trim(std::string_view text) {
  take_while(text, is_space);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool same_word(std::string_view text, std::string_view word) {
  text = trim(text);
  return std::equal(text.begin(), text.end(), word.begin(), word.end(),
                    [](char left, char right) { return fold(left) == fold(right); });
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::optional<uint64_t> value = look_up(text, kSwitches);
  return value ? std::optional<bool>(*value != 0) : std::nullopt;
}

bool means_no_limit(std::string_view text) { return look_up(text, kNoLimit).has_value(); }

std::optional<uint64_t> parse_count(std::string_view text) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  uint64_t count = 0;
  for (const char digit : text) {
    if (!is_digit(digit) || __builtin_mul_overflow(count, 10, &count) ||
        __builtin_add_overflow(count, digit - '0', &count)) {
      return std::nullopt;
    }
  }
  return count;
}

std::optional<uint64_t> parse_size(std::string_view text) { return parse_quantity(text, kSizeUnits); }

std::optional<uint64_t> parse_duration(std::string_view text) { return parse_quantity(text, kTimeUnits); }

std::optional<int> parse_signal(std::string_view text) {
  if (const std::optional<uint64_t> number = parse_count(text)) {
    const bool named = std::ranges::any_of(kSignals, [&](const Meaning& signal) { return signal.value == *number; });
    const bool real_time = *number >= static_cast<uint64_t>(SIGRTMIN) && *number <= static_cast<uint64_t>(SIGRTMAX);
    return named || real_time ? std::optional<int>(static_cast<int>(*number)) : std::nullopt;
  }
  text = trim(text);
  constexpr std::string_view kPrefix = "sig";
  if (text.size() > kPrefix.size() && same_word({text.data(), kPrefix.size()}, kPrefix)) {
    text.remove_prefix(kPrefix.size());
  }
  const std::optional<uint64_t> number = look_up(text, kSignals);
  return number ? std::optional<int>(static_cast<int>(*number)) : std::nullopt;
}

void write_size(Output& out, uint64_t bytes) {
  if (bytes % kKiB == 0) return write_quantity(out, bytes, kSizeUnits);
  out << bytes;
}

void write_duration(Output& out, uint64_t milliseconds) { write_quantity(out, milliseconds, kTimeUnits); }

void write_signal(Output& out, int signal) {
  const uint64_t number = static_cast<unsigned>(signal);
  const auto* named = std::ranges::find(kSignals, number, &Meaning::value);
  if (number != 0) out << (named != kSignals.end() ? named->words : Decimal(number).text());
}

}  // namespace arena::values

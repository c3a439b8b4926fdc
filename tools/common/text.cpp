#include "common/text.hpp"

#include <array>
#include <bit>
#include <cstdio>
#include <cwchar>
#include <cwctype>

#include "stats/reports.hpp"

namespace arena::outside {
namespace {

constexpr unsigned kReplacement = 0xfffd;

struct Character {
  std::string_view bytes;
  unsigned code;

  // libc would print those that change the direction of the text around them.
  [[nodiscard]] bool is_printable() const {
    const bool turns_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code != kReplacement && !turns_text && std::iswprint(code) != 0;
  }
};

template <typename Escape>
std::string escape_each(std::string_view bytes, Escape escape) {
  constexpr unsigned kLastCode = 0x10'ffff;
  std::string text;
  while (!bytes.empty()) {
    std::mbstate_t state{};
    wchar_t wide = 0;
    const size_t length = std::mbrtowc(&wide, bytes.data(), bytes.size(), &state);
    const auto code = std::bit_cast<unsigned>(wide);
    const bool is_valid = length != 0 && length <= bytes.size() && code <= kLastCode;
    const Character character{bytes.substr(0, is_valid ? length : 1), is_valid ? code : kReplacement};
    text += escape(character);
    bytes.remove_prefix(character.bytes.size());
  }
  return text;
}

std::string in_hex(const char* prefix, int digits, unsigned value) {
  std::array<char, 16> text{};
  std::snprintf(text.data(), text.size(), "%s%0*x", prefix, digits, value);
  return text.data();
}

template <typename Escape>
std::string quote(std::string_view bytes, Escape escape_unprintable) {
  const std::string inside = escape_each(bytes, [&](const Character& character) -> std::string {
    if (!character.is_printable()) return escape_unprintable(character.code);
    return std::string(character.code == '"' || character.code == '\\' ? "\\" : "").append(character.bytes);
  });
  return '"' + inside + '"';
}

}  // namespace

std::string for_terminal(std::string_view bytes) {
  return escape_each(bytes, [](const Character& character) {
    if (character.is_printable()) return std::string(character.bytes);
    std::string text;
    for (const char byte : character.bytes) text += in_hex("\\x", 2, static_cast<unsigned char>(byte));
    return text;
  });
}

std::string for_json(std::string_view bytes) {
  return quote(bytes, [](unsigned code) { return in_hex("\\u", 4, code > 0xffff ? kReplacement : code); });
}

std::string for_label(std::string_view bytes) {
  return quote(bytes, [](unsigned code) { return code == '\n' ? "\\n" : "\xef\xbf\xbd"; });
}

std::string size_text(uint64_t bytes) {
  std::array<char, 32> text{};
  Output out(text);
  stats::write_size(out, bytes);
  return std::string(out.held().substr(out.held().find_first_not_of(' ')));
}

}  // namespace arena::outside

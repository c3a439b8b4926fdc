#include "model.hpp"

#include <cstdio>
#include <unordered_set>

namespace arena::outside {

Text text_of(std::string_view bytes) {
  static std::unordered_set<std::string> texts;
  return &*texts.emplace(bytes).first;
}

uint64_t Profile::total(profile::Value value) const {
  uint64_t sum = 0;
  for (const Stack& stack : stacks) sum += stack.values[value];
  return sum;
}

std::string_view last_part_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string seconds_text(std::chrono::duration<double> time) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f s", time.count());
  return text.data();
}

}  // namespace arena::outside

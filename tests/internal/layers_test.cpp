#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace arena {
namespace {

// The public headers, in include/, depend on no layer, and only the top ones know them. Stats and profile stand side
// by side, and neither knows the other.
bool may_include(const std::string& layer, const std::string& other) {
  static const std::map<std::string, int> heights{{"base", 0},      {"os", 1},       {"settings", 2}, {"spans", 3},
                                                  {"large", 4},     {"slabs", 5},    {"heaps", 6},    {"caches", 7},
                                                  {"returning", 8}, {"designs", 9},  {"front", 10},   {"include", 11},
                                                  {"stats", 12},    {"profile", 12}, {"api", 13},     {"compat", 14}};
  if (!heights.contains(layer) || !heights.contains(other)) return false;
  return layer != "include" && (other == layer || heights.at(other) < heights.at(layer));
}

TEST(Layers, EachIncludesOnlyThoseBelowIt) {
  const std::string directive = "#include \"";
  size_t includes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(ALLOC_DIR)) {
    if (!file.is_regular_file()) continue;
    const std::string layer = *file.path().lexically_relative(ALLOC_DIR).begin();
    std::ifstream text(file.path());
    for (std::string line; std::getline(text, line);) {
      if (!line.starts_with(directive)) continue;
      const std::filesystem::path included = line.substr(directive.size());
      if (layer == "include" && !included.has_parent_path()) continue;
      EXPECT_TRUE(may_include(layer, *included.lexically_normal().begin())) << file.path() << ": " << line;
      ++includes;
    }
  }
  EXPECT_GT(includes, 100U);
}

}  // namespace
}  // namespace arena

# shellcheck shell=bash
# The compiler writes the same assembly for a program with templates.
"$@" g++ -x c++ -std=c++11 -O1 -S -o - - <<'END' | cksum
#include <map>
#include <vector>
int most_common(const std::vector<int>& values) {
  std::map<int, std::vector<int>> places;
  for (int value : values) places[value].push_back(value);
  int best = values.front();
  for (const auto& place : places) best = place.second.size() > places[best].size() ? place.first : best;
  return best;
}
END

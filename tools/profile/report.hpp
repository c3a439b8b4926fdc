// Profiles as tables, for a terminal.
#pragma once

#include "blame.hpp"

namespace arena::outside {

enum class Measure : uint8_t { kLive, kPeak, kAllocated, kGrowth };
inline constexpr std::array<std::string_view, 4> kMeasureNames{"live", "peak", "allocated", "growth"};

struct View {
  std::optional<Measure> measure;  // else the live bytes, and the peak too where it tells more
  bool always_shows_peak = false;
  size_t rows = 10;
  std::vector<Pattern> skipped;
};

int64_t total_of(const Profile& of, Measure measure);

// Such as "process 17 (redis-server)". Both are safe to print.
std::string title_of(const Profile& of);
std::string report_on(const Profile& of, const Blame& blame, const View& view);

}  // namespace arena::outside

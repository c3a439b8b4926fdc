// Every ARENA_* setting. docs/settings.md describes them.
#pragma once

#include <array>
#include <string_view>

#include "base/bits.hpp"
#include "os/sync.hpp"

namespace arena {

enum class DesignName : uint8_t { kTiered, kArenas, kPerThread, kOneLock };
inline constexpr std::array<std::string_view, 4> kDesignNames{"tiered", "arenas", "per-thread", "one-lock"};

enum class StatsFormat : uint8_t { kOff, kText, kJson };

inline constexpr size_t kMostArenas = 1024;

struct Settings {
  DesignName design = DesignName::kTiered;
  bool thread_cache = true;
  size_t max_arenas = 64;
  os::Milliseconds return_delay = 1000;  // or os::kForever
  size_t reserve = 256 * kMiB;
  bool helper_thread = true;
  bool huge_pages = true;
  StatsFormat stats = StatsFormat::kOff;
  std::string_view profile;  // points into the environment
  size_t profile_rate = 512 * kKiB;
  int profile_signal = 0;
};

// Written once, by read_settings(), before any design runs.
inline constinit Settings settings{};

// Applies one "NAME=value" entry of the environment if it is ours. A mistake gets one line and changes nothing.
void apply_setting(Settings& target, std::string_view entry);

void read_settings(char** environment);

}  // namespace arena

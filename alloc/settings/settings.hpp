// Every ARENA_* setting. docs/settings.md describes them.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/bits.hpp"
#include "base/output.hpp"
#include "os/sync.hpp"
#include "settings/fields.hpp"

namespace arena {

enum class DesignName : uint8_t { kTiered, kArenas, kPerThread, kOneLock };
inline constexpr std::array<std::string_view, 4> kDesignNames{"tiered", "arenas", "per-thread", "one-lock"};

enum class HelperThread : uint8_t { kOff, kOn, kAlways };
enum class HugePages : uint8_t { kOff, kOn, kAlways };
enum class StatsFormat : uint8_t { kOff, kText, kJson };

inline constexpr size_t kMostArenas = 1024;
inline constexpr size_t kDefaultReserve = 256 * kMiB;

// The plain fields are written by read_settings() alone, before any design runs. Any thread may change the others at
// any time, so code that needs one value twice reads it once.
struct Settings {
  DesignName design = DesignName::kTiered;
  bool thread_cache = true;
  StatsFormat stats = StatsFormat::kOff;
  Steerable<HelperThread> helper_thread = HelperThread::kOn;  // only by mallctl's background_thread
  Steerable<bool> helper_ends_at_fork = false;                // `always` came from mallctl, and not from the user
  Steerable<HugePages> huge_pages = HugePages::kOn;
  Steerable<bool> profile_active = true;
  size_t max_arenas = 64;
  Steerable<os::Milliseconds> return_delay = 1000;  // or os::kForever
  Steerable<size_t> reserve = kDefaultReserve;
  Steerable<size_t> soft_limit = 0;  // 0 for none
  Steerable<size_t> profile_rate = 512 * kKiB;
  Steerable<size_t> profile_interval = 0;  // 0 for none
  Steerable<int> profile_signal = 0;       // 0 for none
  FileName profile;
};
static_assert(std::is_trivially_copyable_v<Settings>);

inline constinit Settings settings{};

// ---- At the start ----

// Applies one "NAME=value" entry of the environment if it is ours. A mistake gets one line and changes nothing.
void apply_setting(Settings& target, std::string_view entry);

void read_settings(char** environment);

// In the child of a fork, before a helper is started. jemalloc's background threads are off there.
inline void reset_settings_in_child() {
  if (settings.helper_ends_at_fork) settings.helper_thread = HelperThread::kOn;
}

// ---- By number, from 0 to kSettingCount - 1. These take no lock, print nothing and do not allocate. ----

inline constexpr size_t kSettingCount = 14;

std::optional<size_t> find_setting(std::string_view name);
std::string_view setting_name(size_t setting);
std::string_view setting_choices(size_t setting);

enum class Change : uint8_t { kMade, kWrongValue, kTooLate };

// After the start. An empty value means the default.
Change change_setting(Settings& target, size_t setting, std::string_view value);

// The value as one would type it, in under PATH_MAX bytes. `source` may hold any bytes at all: a choice that does not
// exist is written as "?". A file name is written as it is, control characters included.
void write_setting(Output& out, const Settings& source, size_t setting);

}  // namespace arena

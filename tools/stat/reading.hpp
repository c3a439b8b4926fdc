// One look at one process, which goes on running meanwhile.
#pragma once

#include <chrono>

#include "common/process.hpp"
#include "settings/settings.hpp"
#include "stats/census.hpp"

namespace arena::outside {

// What can be summed over processes.
struct Figures {
  stats::Census census{};
  Footprint process;
  uint64_t threads = 0;
  uint64_t helper_threads = 0;

  // Free bytes that can go back to the kernel: in free spans, in cached large blocks and in whole pages of slabs.
  uint64_t waiting_bytes = 0;

  // The other resident bytes of spans, which share a page with a live block.
  [[nodiscard]] uint64_t scattered_bytes() const {
    const arena_stats& totals = census.totals;
    return totals.thread_free_bytes + totals.global_free_bytes + totals.rounding_bytes - waiting_bytes;
  }

  [[nodiscard]] uint64_t outside_anonymous_bytes() const {
    return subtract_or_zero(process.anonymous, census.totals.resident_bytes);
  }

  [[nodiscard]] uint64_t outside_bytes() const { return outside_anonymous_bytes() + process.files + process.shared; }
};

// Its texts may hold any bytes.
struct Reading {
  Process process;
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
  Figures figures{};
  bool is_estimated = false;   // the kernel did not say which pages are resident
  uint64_t sampling_rate = 0;  // of the heap profile; 0 while it is off
  std::string library_version{};
  std::array<std::string, kSettingCount> settings{};

  [[nodiscard]] const std::string& design() const { return settings[find_setting("ARENA_DESIGN").value_or(0)]; }
};

// Throws Failure.
Reading take_reading(Process process, Sharing sharing);

}  // namespace arena::outside

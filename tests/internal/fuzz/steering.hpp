// The settings that a running program may change, and a helper thread whose work the driver does itself.
#pragma once

#include <malloc.h>

#include "internal/fuzz/drivers.hpp"
#include "internal/support/tested.hpp"
#include "returning/allowance.hpp"
#include "settings/settings.hpp"

namespace arena::fuzz {

// Zeros choose the default.
inline void steer(size_t setting, Input& input) {
  const bool is_changed = input.below(2) != 0;
  if (setting == 0) settings.return_delay = !is_changed ? 1000 : input.below(2) == 0 ? 0 : os::kForever;
  if (setting == 1) settings.reserve = is_changed ? input.size(24) : kDefaultReserve;
  if (setting == 2) settings.soft_limit = is_changed ? input.size(26) : 0;
  if (setting == 3) settings.helper_thread = is_changed ? HelperThread::kOff : HelperThread::kOn;
  if (setting == 4) returning::helper_state = is_changed ? returning::kTicking : returning::kAbsent;
  if (setting == 5) tested_mallopt(M_TRIM_THRESHOLD, is_changed ? static_cast<int>(input.size(25)) - 1 : 0);
  if (setting == 6) tested_mallopt(M_MMAP_MAX, is_changed ? 0 : 1);
  returning::decide();
}

inline constexpr size_t kSteerable = 7;

inline void steer(Input& input) { steer(input.below(kSteerable), input); }

inline void steer_back() {
  Input zeros({});
  for (size_t setting = 0; setting < kSteerable; ++setting) steer(setting, zeros);
}

}  // namespace arena::fuzz

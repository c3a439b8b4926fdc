#pragma once

#include <span>
#include <string_view>

#include "checker/checker.hpp"

namespace interleavings {

struct Scenario {
  std::string_view name;
  checker::Program program;
};

extern const std::span<const Scenario> kMutexScenarios;
extern const std::span<const Scenario> kHandOverScenarios;
extern const std::span<const Scenario> kCountdownScenarios;
extern const std::span<const Scenario> kPrivateHeapScenarios;
extern const std::span<const Scenario> kVisitScenarios;
extern const std::span<const Scenario> kShardScenarios;
extern const std::span<const Scenario> kForkScenarios;
extern const std::span<const Scenario> kHelperScenarios;

// The checker's own test.
void check_the_checker(size_t random_programs);

// In the patched copy of the allocator: whether this is the bug that was asked for.
bool is_planted(const char* bug);

}  // namespace interleavings

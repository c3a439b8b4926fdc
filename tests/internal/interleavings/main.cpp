// Explores one scenario, in a process of its own because the allocator's state is global.
#include <cstdio>
#include <cstdlib>

#include "os/counters.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace {

std::string_view planted_bug;

int explore(std::string_view name) {
  checker::ignore(&arena::os::event_counts, sizeof arena::os::event_counts);
  for (const auto scenarios : {kMutexScenarios, kHandOverScenarios, kVisitScenarios}) {
    for (const Scenario& scenario : scenarios) {
      if (scenario.name != name) continue;
      const checker::Result result = checker::explore(scenario.program);
      std::printf("%s: %zu interleavings, %zu with stale loads, of up to %zu steps\n", name.data(),
                  result.interleavings, result.with_stale_loads, result.most_steps);
      checker::require(result.interleavings > 1, "the threads never meet");
      return EXIT_SUCCESS;
    }
  }
  std::fprintf(stderr, "no scenario is named %s\n", name.data());
  return EXIT_FAILURE;
}

}  // namespace

bool is_planted(const char* bug) { return planted_bug == bug; }

}  // namespace interleavings

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    std::fprintf(stderr, "usage: %s SCENARIO [PLANTED_BUG] | checker [RANDOM_PROGRAMS]\n", argv[0]);
    return EXIT_FAILURE;
  }
  if (std::string_view(argv[1]) == "checker") {
    interleavings::check_the_checker(argc == 3 ? std::strtoul(argv[2], nullptr, 10) : 0);
    return EXIT_SUCCESS;
  }
  if (argc == 3) interleavings::planted_bug = argv[2];
  return interleavings::explore(argv[1]);
}

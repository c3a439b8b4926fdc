// Explores one scenario, in a process of its own because the allocator's state is global.
#include <sys/single_threaded.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "os/counters.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace {

const char* planted_bug = "";

int explore(std::string_view name, checker::Bound bound) {
  __libc_single_threaded = 0;  // libc knows nothing of the checker's threads
  checker::ignore(&arena::os::event_counts, sizeof arena::os::event_counts);
  for (const auto scenarios : {kMutexScenarios, kHandOverScenarios, kCountdownScenarios, kPrivateHeapScenarios,
                               kVisitScenarios, kShardScenarios, kForkScenarios, kHelperScenarios}) {
    for (const Scenario& scenario : scenarios) {
      if (scenario.name != name) continue;
      const checker::Result result = checker::explore(scenario.program, bound);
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

[[gnu::no_sanitize("thread")]] bool is_planted(const char* bug) { return std::strcmp(planted_bug, bug) == 0; }

}  // namespace interleavings

int main(int argc, char** argv) {
  if (argc < 3 || argc > 4) {
    std::fprintf(stderr, "usage: %s SCENARIO DEPARTURES|all [PLANTED_BUG] | checker RANDOM_PROGRAMS\n", argv[0]);
    return EXIT_FAILURE;
  }
  const size_t number = std::strtoul(argv[2], nullptr, 10);
  if (std::string_view(argv[1]) == "checker") {
    interleavings::check_the_checker(number);
    return EXIT_SUCCESS;
  }
  if (argc == 4) interleavings::planted_bug = argv[3];
  return interleavings::explore(argv[1], std::string_view(argv[2]) == "all" ? checker::Bound{} : number);
}

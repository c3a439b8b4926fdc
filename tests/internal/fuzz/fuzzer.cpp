// With --driver=NAME --machine=NUMBER it fuzzes; without, it lists the pairs that there are. See scripts/fuzz.
//
// The allocator's state lasts from one input to the next, though each leaves it empty. So a failure that does not
// repeat from its input alone needs the run's -seed.
#include <algorithm>
#include <string>

#include "internal/fuzz/drivers.hpp"

namespace {

const arena::fuzz::Driver* driver = nullptr;

// libFuzzer leaves alone the arguments that begin with two dashes.
std::string option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return "";
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments(*values, static_cast<size_t>(*count));
  const std::string name = option(arguments, "--driver=");
  const std::string machine = option(arguments, "--machine=");
  for (const arena::fuzz::Driver& each : arena::fuzz::kDrivers) {
    if (each.name == name) driver = &each;
    for (size_t i = 0; name.empty() && i < each.machines().size(); ++i) {
      if (each.machines()[i].is_possible()) std::printf("%s %zu %s\n", each.name.data(), i, each.machines()[i].name);
    }
  }
  if (name.empty()) std::exit(0);
  REQUIRE(driver != nullptr && !machine.empty() && std::stoul(machine) < driver->machines().size());
  driver->machines()[std::stoul(machine)].boot();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  driver->drive(arena::fuzz::Input({bytes, count}));
  return 0;
}

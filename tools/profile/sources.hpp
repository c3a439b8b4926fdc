// The three ways to a profile. They throw Problem, and the first also Failure.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "model.hpp"

namespace arena::outside {

struct Sampling {
  std::chrono::milliseconds time{30'000};
  std::optional<uint64_t> rate;
  bool is_forced = false;
};

// There is one profile for each process.
struct Outcome {
  std::vector<Profile> profiles;
  std::string problem{};  // what cut it short, or empty
  int wait_status = 0;    // of a command
};

Outcome profile_process(pid_t id, const Sampling& sampling);         // attach.cpp
Outcome profile_command(char** command, const Sampling& sampling);   // command.cpp
Outcome read_saved_profiles(const std::vector<std::string>& paths);  // saved.cpp

}  // namespace arena::outside

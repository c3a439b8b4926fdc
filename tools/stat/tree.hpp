// What is shown at one time: the reading of a process, or those of a process and its descendants, and their sum.
#pragma once

#include "reading.hpp"

namespace arena::outside {

enum class Scope : uint8_t { kProcess, kTree };

struct Omission {
  pid_t id;
  Failure failure;
};

// Changes in a second.
struct Rates {
  double live_bytes = 0;
  double resident_bytes = 0;
  double returned_bytes = 0;
  double system_calls = 0;
  double remote_frees = 0;
  double contended_locks = 0;
};

struct Survey {
  Scope scope;
  Process root;
  std::vector<Reading> readings{};    // the root's is first, if it uses arena
  std::vector<Omission> omissions{};  // those that may use arena, and could not be read
  Figures sum{};
  std::optional<Rates> rates{};
};

// Throws the root's Failure if there is neither a reading nor an omission.
Survey take_survey(const Process& root, Scope scope);

Rates rates_between(const Survey& earlier, const Survey& later);

}  // namespace arena::outside

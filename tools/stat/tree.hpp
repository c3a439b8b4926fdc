// What is shown at one time: the reading of a process, or those of a process and its descendants, and their sum.
#pragma once

#include <functional>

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
  std::optional<uint64_t> timestamp{};  // of one in a series, in milliseconds since 1970
};

// `visit` throws Failure. So does this, with the root's, if there is neither a visit that succeeds nor an omission.
std::vector<Omission> visit_each(const Process& root, Scope scope, const std::function<void(const Process&)>& visit);

// Likewise.
Survey take_survey(const Process& root, Scope scope);

Rates rates_between(const Survey& earlier, const Survey& later);

}  // namespace arena::outside

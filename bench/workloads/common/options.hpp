// The command line that every workload shares.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace workload {

struct Description {
  std::string summary;
  std::size_t default_threads = 1;
  std::vector<std::string> forms = {};  // the first is the default
  bool has_dry_run = false;
  bool has_idle_tail = false;
  std::size_t default_bytes = 0;  // of a block; 0 if the workload chooses its own sizes
  bool has_working_set = false;
};

inline constexpr std::size_t kLargestWorkingSet = 100;

struct Options {
  std::size_t threads = 1;
  double scale = 1;
  std::string form;
  std::size_t bytes = 0;
  std::size_t working_set = 1;  // as a multiple of the usual number of blocks
  bool dry_run = false;  // the same threads and synchronisation with no blocks, to count the workload's own futex calls
  std::chrono::duration<double> idle{0};

  // What `full`, an amount of work at scale 1, becomes at this scale. Never zero.
  [[nodiscard]] std::size_t scaled(std::size_t full) const;
};

// Ends the process after --help, or with one line after a wrong argument.
Options parse_options(int argc, char** argv, const Description& description);

}  // namespace workload

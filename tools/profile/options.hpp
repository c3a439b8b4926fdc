// The command line.
#pragma once

#include "report.hpp"
#include "sources.hpp"

namespace arena::outside {

struct Options {
  // One of these three is given.
  pid_t id = 0;
  char** command = nullptr;
  std::vector<std::string> files;

  Sampling sampling;
  View view;
  std::optional<std::string> html;
  std::optional<std::string> output;
};

// It stops the tool at a mistake.
Options parse_options(int argc, char** argv);

}  // namespace arena::outside

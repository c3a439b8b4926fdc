// --set and --trim.
#pragma once

#include <map>

#include "api/requests.hpp"
#include "tree.hpp"

namespace arena::outside {

struct Orders {
  std::map<size_t, requests::Request> requests;  // by their kinds
  bool is_forced = false;

  // From NAME=VALUE. It stops the tool at what no process would take.
  void add_setting(const std::string& text);
};

// Prints a line for each request and process. The result is the exit status.
int steer(const Process& root, Scope scope, const Orders& orders);

}  // namespace arena::outside

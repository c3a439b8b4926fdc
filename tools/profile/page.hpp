// Profiles as one page with a flame graph, which needs no other file.
#pragma once

#include "blame.hpp"

namespace arena::outside {

class Page {
 public:
  void add(const Profile& of, const Blame& blame, const std::string& report);
  [[nodiscard]] std::string html() const;

 private:
  std::string processes_;  // as JSON
};

}  // namespace arena::outside

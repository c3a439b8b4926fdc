// Which function of a stack answers for its bytes: the innermost that does not merely allocate for its caller.
#pragma once

#include <regex.h>

#include "model.hpp"

namespace arena::outside {

// An extended regular expression. It throws Problem.
class Pattern {
 public:
  explicit Pattern(const std::string& expression);
  [[nodiscard]] bool is_in(const std::string& text) const {
    return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  std::shared_ptr<regex_t> compiled_;
};

// A frame as it is shown. Its texts are safe to print.
struct Call {
  Text name;   // of an unknown function, its module and offset
  Text place;  // FILE:LINE, or else the module, or empty
  bool is_plumbing = false;
};

class Blame {
 public:
  // Functions whose names match `skipped` count as plumbing too.
  Blame(const Profile& of, std::span<const Pattern> skipped);

  // From the function that answers for it, outwards. Never empty.
  [[nodiscard]] std::vector<Call> calls_of(const Stack& stack) const;

 private:
  std::vector<std::vector<Call>> calls_at_;  // by location
};

// Says so in a note if most of the bytes were allocated under an interpreter.
void note_interpreter(Profile& of);

}  // namespace arena::outside

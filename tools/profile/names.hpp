// Functions' names as people write them.
#pragma once

#include "model.hpp"

namespace arena::outside {

struct Name {
  Text text;  // demangled, without parameters, and safe to print
  bool is_rust = false;
};

const Name& name_of(Text symbol);

}  // namespace arena::outside

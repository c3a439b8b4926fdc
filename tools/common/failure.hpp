// Why a process could not be read, or asked.
#pragma once

#include <cstdint>
#include <string>

namespace arena::outside {

enum class Cause : uint8_t {
  kNoProcess,
  kEnded,
  kOtherProgram,  // by exec
  kConfined,      // the detail names what its filter may kill for
  kNoPermission,
  kNoArena,
  kOtherVersion,
  kDamaged,  // or it changed under our eyes, so another try may succeed
  kTooLarge,
  kSystem,
};

// Thrown. The detail is safe to print.
struct Failure {
  Cause cause;
  std::string detail{};
};

}  // namespace arena::outside

// Why a process could not be read.
#pragma once

#include <cstdint>
#include <string>

namespace arena::outside {

enum class Cause : uint8_t {
  kNoProcess,
  kEnded,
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

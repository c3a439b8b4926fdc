// How a misuse must end: one line on standard error that names the fault and the address, then abort().
#pragma once

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <sstream>
#include <string>

// Runs `misuse` in a child. `fault` and `address` are regular expressions.
#define EXPECT_STOPS(misuse, fault, address)                                                    \
  EXPECT_EXIT((prctl(PR_SET_DUMPABLE, 0), [&] { misuse; }()), testing::KilledBySignal(SIGABRT), \
              std::string("^arena: (") + (fault) + "): " + (address) + "\n$")

namespace support {

inline const std::string kAnyAddress = "0x[0-9a-f]+[^\n]*";

inline std::string naming(const void* address) {
  std::ostringstream text;
  text << "0x0*" << std::hex << reinterpret_cast<uintptr_t>(address) << "([^0-9a-f\n][^\n]*)?";
  return text.str();
}

}  // namespace support

// An assertion for code that also runs under libFuzzer, without Google Test.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace arena {

[[noreturn]] inline void requirement_failed(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: required: %s\n", file, line, condition);
  std::abort();
}

}  // namespace arena

#define REQUIRE(...) ((__VA_ARGS__) ? void() : ::arena::requirement_failed(__FILE__, __LINE__, #__VA_ARGS__))

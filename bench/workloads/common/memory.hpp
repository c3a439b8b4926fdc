// A process's memory as the kernel sees it, read without allocating.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/blocks.hpp"

namespace workload {

// A field of smaps_rollup, which walks the page tables and is exact; statm may lag by a batch of pages for each core.
inline std::size_t memory_bytes(pid_t process, const char* field) {
  std::array<char, 64> name{};
  std::array<char, 4096> text{};
  static_cast<void>(std::snprintf(name.data(), name.size(), "/proc/%d/smaps_rollup", process));
  const int file = open(name.data(), O_RDONLY | O_CLOEXEC);
  check(file >= 0 && read(file, text.data(), text.size() - 1) > 0, "cannot read smaps_rollup in /proc");
  close(file);

  const int length = std::snprintf(name.data(), name.size(), "\n%s:", field);
  const char* line = std::strstr(text.data(), name.data());
  check(line != nullptr, "smaps_rollup lacks a field");
  return std::strtoull(line + length, nullptr, 10) * kKiB;
}

inline std::size_t resident_bytes() { return memory_bytes(getpid(), "Rss"); }

}  // namespace workload

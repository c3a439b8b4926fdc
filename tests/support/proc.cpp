#include "support/proc.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <string>

#include "support/block.hpp"

namespace support {
namespace {

size_t number_after(const char* label, const char* path) {
  std::array<char, 8192> text{};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t length = read(file, text.data(), text.size() - 1);
  close(file);
  const char* line = length > 0 ? std::strstr(text.data(), label) : nullptr;
  if (line == nullptr) throw std::runtime_error(std::string(path) + " has no line" + label);
  return std::strtoull(line + std::strlen(label), nullptr, 10);
}

}  // namespace

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

// smaps_rollup walks the page tables and is exact; the counters of `status` may lag by some pages for each CPU.
size_t resident_bytes() { return number_after("\nAnonymous:", "/proc/self/smaps_rollup") * kKiB; }
size_t huge_page_bytes() { return number_after("\nAnonHugePages:", "/proc/self/smaps_rollup") * kKiB; }
size_t peak_resident_bytes() { return number_after("\nVmHWM:", "/proc/self/status") * kKiB; }
size_t address_space_bytes() { return number_after("\nVmSize:", "/proc/self/status") * kKiB; }
size_t thread_count() { return number_after("\nThreads:", "/proc/self/status"); }

size_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_minflt);
}

bool overcommits() {
  int mode = 0;
  std::ifstream("/proc/sys/vm/overcommit_memory") >> mode;
  return mode != 2;
}

}  // namespace support

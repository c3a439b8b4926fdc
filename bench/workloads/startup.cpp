// The cost of being loaded: a trivial program that needs only libc. With --resident it reports its memory.
#include <cstring>

#include "common/blocks.hpp"
#include "common/memory.hpp"

int main(int argc, char** argv) {
  using namespace workload;
  const bool reports = argc == 2 && std::strcmp(argv[1], "--resident") == 0;
  check(argc == 1 || reports, "usage: startup [--resident]");

  constexpr std::size_t kBytes = 100;
  unsigned char* block = allocate(kBytes);
  touch(block, kBytes, 1);
  escape(block);
  check_ends(block, kBytes, 1);
  if (reports) std::printf("{\"figures\": {\"resident_bytes\": %zu}, \"live\": []}\n", resident_bytes());
  std::free(block);
}

// The cost of being loaded: a trivial program that needs only libc. With --resident it reports its memory.
#include <cstring>

#include "common/blocks.hpp"
#include "common/memory.hpp"

int main(int argc, char** argv) {
  const bool reports = argc == 2 && std::strcmp(argv[1], "--resident") == 0;
  workload::check(argc == 1 || reports, "usage: startup [--resident]");

  constexpr std::size_t kBytes = 100;
  unsigned char* block = workload::allocate(kBytes);
  workload::touch(block, kBytes, 1);
  workload::escape(block);
  workload::check_ends(block, kBytes, 1);
  if (reports) std::printf("{\"figures\": {\"resident_bytes\": %zu}, \"live\": []}\n", workload::resident_bytes());
  std::free(block);
}

// Whether calloc writes to pages that the kernel has already zeroed.
#include "common/workload.hpp"

namespace workload {

Description describe() { return {.summary = "calloc 1 GiB, as one block for each thread, and leave it untouched."}; }

void run(const Options& options) {
  const std::size_t bytes = options.scaled(kGiB / options.threads);
  std::vector<void*> blocks(options.threads);
  const auto fill = [&](std::size_t index) { blocks[index] = std::calloc(bytes, 1); };

  const auto before = static_cast<double>(resident_bytes());
  options.threads == 1 ? fill(0) : run_threads(options.threads, fill);
  report("resident_growth_bytes", static_cast<double>(resident_bytes()) - before);

  for (void* block : blocks) {
    check(block != nullptr, "out of memory");
    escape(block);
    check_ends(static_cast<unsigned char*>(block), bytes, 0);
    std::free(block);
  }
}

}  // namespace workload

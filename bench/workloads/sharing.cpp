// False sharing: an allocator that reuses the neighbour's block puts two threads' writes on one cache line.
#include "common/workload.hpp"

namespace workload {
namespace {

using Word = std::uint64_t;
constexpr Word kWritesPerBlock = 50;

void write_to_blocks(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Word* block = allocate<Word>(sizeof(Word));
    *block = 0;
    for (Word write = 0; write < kWritesPerBlock; ++write) {
      ++*block;
      escape(block);
    }
    check_contents(*block == kWritesPerBlock);
    std::free(block);
  }
}

}  // namespace

Description describe() {
  return {.summary = "Each thread frees one of a row of small blocks; then they share 50,000,000 blocks to write to.",
          .default_threads = 2,
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t blocks = options.dry_run ? 0 : options.scaled(50'000'000);
  std::vector<Word*> neighbours(options.threads);
  for (Word*& block : neighbours) block = allocate<Word>(sizeof(Word));

  const auto start = Clock::now();
  run_threads(options.threads, [&](std::size_t index) {
    std::free(neighbours[index]);
    write_to_blocks(share(blocks, index, options.threads));
  });
  report_calls(2 * blocks, start);
}

}  // namespace workload

// The system calls and page faults behind large blocks.
#include <array>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kHeldBlocks = 8;  // by each thread
constexpr std::size_t kSmallestBytes = 64 * kKiB;
constexpr std::size_t kDoublings = 9;  // up to 32 MiB

struct Slot {
  unsigned char* block = nullptr;
  std::size_t bytes = 0;
  unsigned char mark = 0;
};

void release(const Slot& slot) {
  if (slot.block != nullptr) check_ends(slot.block, slot.bytes, slot.mark);
  std::free(slot.block);
}

void replace_blocks(std::size_t count, Random random) {
  std::array<Slot, kHeldBlocks> slots;
  for (std::size_t i = 0; i < count; ++i) {
    Slot& slot = slots[random.below(kHeldBlocks)];
    release(slot);
    const std::size_t low = kSmallestBytes << random.below(kDoublings);
    const std::size_t bytes = low + random.below(low);
    slot = {allocate(bytes), bytes, static_cast<unsigned char>(i)};
    touch(slot.block, bytes, slot.mark);
  }
  for (const Slot& slot : slots) release(slot);
}

}  // namespace

Description describe() {
  return {.summary = "The threads share 20,000 blocks of 64 KiB to 32 MiB, each touched on every page and later freed.",
          .default_threads = 4,
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t blocks = options.dry_run ? 0 : options.scaled(20'000);
  const auto start = Clock::now();
  run_threads(options.threads,
              [&](std::size_t index) { replace_blocks(share(blocks, index, options.threads), Random(index)); });
  report_calls(2 * blocks, start);
}

}  // namespace workload

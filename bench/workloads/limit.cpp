// Whether a program whose live bytes fit a container's limit stays under it while its blocks change size.
#include <array>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kLivePercent = 80;
constexpr std::size_t kParts = 4;  // of a thread's bytes; a round replaces the oldest
constexpr std::size_t kRounds = 60;

// A round takes sizes from one of these to twice it. There are five, so a part's sizes change each time.
constexpr std::array<std::size_t, 5> kLowestBytes{128, 256 * kKiB, kKiB, kMiB, 16 * kKiB};

struct Block {
  Block* next;
  std::size_t bytes;
};

constexpr unsigned char kMark = 0xa5;

Block* build(std::size_t bytes, std::size_t lowest, Random& random) {
  Block* head = nullptr;
  for (std::size_t size = lowest; size <= bytes; size = lowest + random.below(lowest)) {
    unsigned char* start = allocate(size);
    touch(start, size, kMark);
    head = new (start) Block{head, size};
    bytes -= size;
  }
  return head;
}

void release(Block* head) {
  while (head != nullptr) {
    Block* next = head->next;
    check_contents(reinterpret_cast<unsigned char*>(head)[head->bytes - 1] == kMark);
    std::free(head);
    head = next;
  }
}

void cycle(std::size_t bytes, Random random) {
  std::array<Block*, kParts> parts{};
  for (std::size_t round = 0; round < kRounds; ++round) {
    Block*& oldest = parts[round % kParts];
    release(oldest);
    oldest = build(bytes / kParts, kLowestBytes[round % kLowestBytes.size()], random);
  }
  for (Block* part : parts) release(part);
}

}  // namespace

Description describe() {
  return {.summary = "The threads hold 80% of a limit of 1 GiB, and 60 times replace a quarter with other sizes."};
}

void run(const Options& options) {
  const std::size_t limit = options.scaled(kGiB);
  const std::size_t live = limit * kLivePercent / 100;
  const auto work = [&](std::size_t index) { cycle(live / options.threads, Random(index)); };
  options.threads == 1 ? work(0) : run_threads(options.threads, work);
  report("limit_bytes", limit);
  report("peak_live_bytes", live);
}

}  // namespace workload

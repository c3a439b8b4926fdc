// A large live set under random replacement, which outlives the threads that allocated it.
#include <atomic>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kGenerations = 10;      // of threads, for each share of the live set
constexpr std::size_t kMeanBlockBytes = 504;  // of draw_size(), which sets the number of slots

struct Slot {
  unsigned char* block;
  std::uint32_t bytes;
  unsigned char mark;
};

// Mostly small objects, some strings and a few buffers.
std::size_t draw_size(Random& random) {
  const std::size_t kind = random.below(100);
  const std::size_t range = kind < 90 ? 256 : kind < 99 ? 4 * kKiB : 36 * kKiB;
  return 8 + random.below(range);
}

// One share of the live set. One thread uses it at a time.
class Share {
 public:
  Share(std::size_t slots, std::size_t seed) : slots_(slots), random_(seed) {}

  void fill() {
    for (Slot& slot : slots_) refill(slot);
  }

  void replace_at_random() {
    for (std::size_t left = slots_.size(); left > 0; --left) {
      Slot& slot = slots_[random_.below(slots_.size())];
      check_contents(slot.block[0] == slot.mark);
      std::free(slot.block);
      refill(slot);
    }
  }

  [[nodiscard]] std::size_t live_bytes() const {
    std::size_t bytes = slots_.size() * sizeof(Slot);
    for (const Slot& slot : slots_) bytes += slot.bytes;
    return bytes;
  }

 private:
  void refill(Slot& slot) {
    const std::size_t bytes = draw_size(random_);
    slot = {allocate(bytes), static_cast<std::uint32_t>(bytes), static_cast<unsigned char>(bytes)};
    touch(slot.block, bytes, slot.mark);
  }

  std::vector<Slot> slots_;
  Random random_;
};

}  // namespace

Description describe() {
  return {.summary = "1 GiB of mixed blocks is replaced at random, and passed to new threads as old ones exit.",
          .default_threads = 8,
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t slots = options.dry_run ? 0 : options.scaled(kGiB / kMeanBlockBytes);
  std::atomic<std::size_t> live_bytes = 0;

  const auto start = Clock::now();
  run_threads(options.threads, [&](std::size_t index) {
    Share blocks(share(slots, index, options.threads), index);
    std::thread([&] { blocks.fill(); }).join();
    for (std::size_t generation = 0; generation < kGenerations; ++generation) {
      std::thread([&] { blocks.replace_at_random(); }).join();
    }
    live_bytes += blocks.live_bytes();
  });
  report_calls(slots + 2 * slots * kGenerations, start);
  report("peak_live_bytes", live_bytes.load());
}

}  // namespace workload

// One cell of the map: a pattern of calls on blocks of one size. Its `cost` is nanoseconds of processor time a block.
#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "common/steady.hpp"
#include "common/workload.hpp"

namespace workload {
namespace {

// What a pattern holds, before --working-set multiplies it. arena_bench/map_cells.py has these figures too.
constexpr std::size_t kMostBlocks = 1000;  // as far as they fit in kHeldBytes
constexpr std::size_t kFewestBlocks = 2;
constexpr std::size_t kHeldBytes = 32 * kMiB;
constexpr std::size_t kGrowingBuffers = 16;
constexpr std::size_t kGrowthSteps = 8;
constexpr double kTimedSeconds = 0.04;

// An allocator may keep pages only after it has paid for them for half a second, so large cells get twice that.
constexpr std::size_t kManyBytes = 4 * kMiB;
constexpr double kLongWarmUpSeconds = 1;
constexpr double kShortWarmUpSeconds = 0.02;

using Byte = unsigned char;
constexpr Byte kMark = 0xa5;

// Not from the allocator that is measured, and only the part in use is resident.
std::array<Byte*, kMostBlocks * kLargestWorkingSet> slots;

Byte* marked(void* block, std::size_t bytes) {
  check(block != nullptr, "out of memory");
  touch(static_cast<Byte*>(block), bytes, kMark);
  escape(block);
  return static_cast<Byte*>(block);
}

Byte* make(std::size_t bytes) { return marked(std::malloc(bytes), bytes); }

void drop(Byte* block) {
  check_contents(block[0] == kMark);
  std::free(block);
}

class Cell {
 public:
  explicit Cell(const Options& options)
      : options_(options),
        bytes_(options.bytes),
        blocks_(slots.data(), std::clamp(kHeldBytes / bytes_, kFewestBlocks, kMostBlocks) * options.working_set) {}

  void pair() {
    measure(1, blocks_.size(), [bytes = bytes_, count = blocks_.size()] {
      for (std::size_t i = 0; i < count; ++i) drop(make(bytes));
    });
  }

  void batch() {
    measure_all([this] {
      fill();
      empty();
    });
  }

  void queue() {
    fill();
    measure_all([this] {
      for (Byte*& oldest : blocks_) {
        drop(oldest);
        oldest = make(varied_bytes());
      }
    });
  }

  void random() {
    replace_at_random([this] { return make(varied_bytes()); });
  }

  void zeroed() {
    measure(1, blocks_.size(), [bytes = bytes_, count = blocks_.size()] {
      for (std::size_t i = 0; i < count; ++i) {
        auto* block = static_cast<Byte*>(std::calloc(bytes, 1));
        check(block != nullptr, "out of memory");
        check_ends(block, bytes, 0);
        drop(marked(block, bytes));
      }
    });
  }

  void aligned() {
    const std::size_t alignment = std::clamp<std::size_t>(std::bit_floor(bytes_), 64, kSmallestPage);
    replace_at_random([alignment, bytes = bytes_] {
      void* block = nullptr;
      check(posix_memalign(&block, alignment, bytes) == 0, "out of memory");
      check((reinterpret_cast<std::uintptr_t>(block) & (alignment - 1)) == 0, "a block is not aligned");
      return marked(block, bytes);
    });
  }

  void grown() {
    blocks_ = blocks_.first(std::min(blocks_.size(), kGrowingBuffers * options_.working_set));
    measure_all([this, step = bytes_ / kGrowthSteps] {
      for (Byte*& buffer : blocks_) buffer = make(step);
      for (std::size_t size = step; size < step * kGrowthSteps; size += step) {
        for (Byte*& buffer : blocks_) {
          auto* longer = static_cast<Byte*>(std::realloc(buffer, size + step));
          check(longer != nullptr, "out of memory");
          touch(longer + size, step, kMark);
          buffer = longer;
        }
      }
      empty();
    });
  }

  // The threads take turns, so this is the cost of a foreign free without contention; `handoff` has that.
  void remote() {
    if (options_.threads == 1) {
      return measure_all([this] {
        fill();
        std::thread([this] { empty(); }).join();
      });
    }
    Semaphore filled;
    Semaphore emptied;
    bool done = false;
    std::thread consumer([&] {
      for (filled.acquire(); !done; filled.acquire()) {
        empty();
        emptied.release();
      }
    });
    measure_all([&] {
      fill();
      filled.release();
      emptied.acquire();
    });
    done = true;
    filled.release();
    consumer.join();
  }

 private:
  // With one size alone, a replacement would always get the block that was just freed.
  std::size_t varied_bytes() { return bytes_ - random_.below(bytes_ / 4); }

  void fill() {
    for (Byte*& block : blocks_) block = make(bytes_);
  }

  void empty() {
    for (Byte* block : blocks_) drop(block);
  }

  template <class Make>
  void replace_at_random(const Make& make_block) {
    for (Byte*& block : blocks_) block = make_block();
    measure_all([&] {
      for (std::size_t i = 0; i < blocks_.size(); ++i) {
        Byte*& chosen = blocks_[random_.below(blocks_.size())];
        drop(chosen);
        chosen = make_block();
      }
    });
  }

  template <class Round>
  void measure_all(const Round& round) {
    measure(blocks_.size(), blocks_.size(), round);
  }

  template <class Round>
  void measure(std::size_t held_blocks, std::size_t blocks_a_round, const Round& round) {
    const double most_seconds = held_blocks * bytes_ >= kManyBytes ? kLongWarmUpSeconds : kShortWarmUpSeconds;
    // Only a run that is too short to be a measurement gets less.
    report("warm_up_seconds", warm_up(most_seconds * std::min(1.0, 10 * options_.scale), round));
    wait_for_partners(round);
    report("cost", repeat_for(kTimedSeconds * options_.scale, round) * 1e9 / static_cast<double>(blocks_a_round));
    report("peak_live_bytes", held_blocks * bytes_);
  }

  const Options& options_;
  const std::size_t bytes_;
  std::span<Byte*> blocks_;
  Random random_{1};
};

struct Pattern {
  const char* name;
  void (Cell::*run)();
};

constexpr std::array<Pattern, 8> kPatterns{{{"pair", &Cell::pair},
                                            {"batch", &Cell::batch},
                                            {"queue", &Cell::queue},
                                            {"random", &Cell::random},
                                            {"zeroed", &Cell::zeroed},
                                            {"aligned", &Cell::aligned},
                                            {"grown", &Cell::grown},
                                            {"remote", &Cell::remote}}};

}  // namespace

Description describe() {
  Description description{
      .summary = "Repeats one pattern for 40 ms after a warm-up. Further threads allocate and sleep.",
      .default_bytes = kKiB,
      .has_working_set = true};
  for (const Pattern& pattern : kPatterns) description.forms.emplace_back(pattern.name);
  return description;
}

void run(const Options& options) {
  Semaphore started;
  Semaphore finished;
  std::vector<std::thread> sleepers;
  for (std::size_t count = options.form == "remote" ? 2 : 1; count < options.threads; ++count) {
    sleepers.emplace_back([&] {
      drop(make(1));
      started.release();
      finished.acquire();
    });
  }
  started.acquire(sleepers.size());

  Cell cell(options);
  for (const Pattern& pattern : kPatterns) {
    if (options.form == pattern.name) (cell.*pattern.run)();
  }

  finished.release(sleepers.size());
  for (std::thread& sleeper : sleepers) sleeper.join();
}

}  // namespace workload

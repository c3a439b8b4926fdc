// Every block is freed by another thread than the one that allocated it.
#include <algorithm>
#include <array>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kBatchBlocks = 1024;  // between two semaphore operations
constexpr std::size_t kRingBatches = 10;
constexpr std::size_t kFullBatches = 8 * kMiB / kBatchBlocks;

using Word = std::uint32_t;
using Batch = std::array<Word*, kBatchBlocks>;

enum class Form { kUntouched, kWritten, kDryRun };

struct Ring {
  std::array<Batch, kRingBatches> batches{};
  Semaphore empty{kRingBatches};
  Semaphore full;
};

constexpr std::size_t words_in_block(std::size_t j) { return j % 64 + 1; }
constexpr Word mark_of(std::size_t batch, std::size_t j) { return static_cast<Word>(batch * kBatchBlocks + j); }

template <Form kForm>
void produce(Ring& ring, std::size_t batches) {
  for (std::size_t batch = 0; batch < batches; ++batch) {
    ring.empty.acquire();
    Batch& slots = ring.batches[batch % kRingBatches];
    for (std::size_t j = 0; kForm != Form::kDryRun && j < kBatchBlocks; ++j) {
      Word* block = allocate<Word>(sizeof(Word) * words_in_block(j));
      if constexpr (kForm == Form::kWritten) block[0] = block[words_in_block(j) - 1] = mark_of(batch, j);
      slots[j] = block;
    }
    ring.full.release();
  }
}

template <Form kForm>
void consume(Ring& ring, std::size_t batches) {
  for (std::size_t batch = 0; batch < batches; ++batch) {
    ring.full.acquire();
    const Batch& slots = ring.batches[batch % kRingBatches];
    for (std::size_t j = 0; kForm != Form::kDryRun && j < kBatchBlocks; ++j) {
      Word* block = slots[j];
      if constexpr (kForm == Form::kWritten) {
        check_contents(block[0] == mark_of(batch, j) && block[words_in_block(j) - 1] == mark_of(batch, j));
      }
      std::free(block);
    }
    ring.empty.release();
  }
}

template <Form kForm>
void run_pairs(std::size_t pairs, std::size_t batches) {
  std::vector<Ring> rings(pairs);
  run_threads(2 * pairs, [&](std::size_t index) {
    (index % 2 == 0 ? produce<kForm> : consume<kForm>)(rings[index / 2], batches);
  });
}

}  // namespace

Description describe() {
  return {.summary = "In each pair of threads, one allocates 8 Mi small blocks into a ring and the other frees them.",
          .default_threads = 32,
          .forms = {"untouched", "written"},
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t pairs = std::max<std::size_t>(1, options.threads / 2);
  const std::size_t batches = options.scaled(kFullBatches);
  if (options.dry_run) return run_pairs<Form::kDryRun>(pairs, batches);

  const auto start = Clock::now();
  (options.form == "written" ? run_pairs<Form::kWritten> : run_pairs<Form::kUntouched>)(pairs, batches);
  report_calls(2 * pairs * batches * kBatchBlocks, start);
}

}  // namespace workload

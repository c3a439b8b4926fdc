// soak SECONDS [SEED]: rounds of workers, each with its own number of threads and range of sizes. See scripts/soak.
#include <malloc.h>

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "internal/soak/worker.hpp"
#include "support/block.hpp"
#include "support/proc.hpp"

namespace soak {
namespace {

using support::kMiB;

constexpr size_t kMostThreads = kSanitized ? 12 : 24;
constexpr unsigned kMostSteps = kSanitized ? 4000 : 40'000;
constexpr uint64_t kRoundsPerClearing = 4;

// Neither depends on the length of the run, so a leak passes them in time. A sanitizer's own memory would as well.
constexpr size_t kMostResident = 1024 * kMiB;
constexpr size_t kMostResidentWhenEmpty = 32 * kMiB;

size_t run_round(std::mt19937_64& random, Totals& totals) {
  const auto size_bits = static_cast<unsigned>(6 + random() % 10);
  std::vector<Totals> results(1 + random() % kMostThreads);
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (Totals& result : results) {
    const auto steps = static_cast<unsigned>(random() % 4 == 0 ? random() % 100 : random() % kMostSteps);
    threads.emplace_back([=, &result, seed = random()] { result = Worker(seed, size_bits).run(steps); });
  }
  totals += Worker(random(), size_bits).run(kMostSteps / 4);
  threads.clear();
  for (const Totals& result : results) totals += result;
  return results.size();
}

void run(std::chrono::duration<double> length, uint64_t seed) {
  require(arena_design != nullptr, "libarena is loaded");
  const auto end = std::chrono::steady_clock::now() + length;
  std::mt19937_64 random(seed);
  Totals totals;
  size_t threads = 0;
  size_t most_when_empty = 0;
  bool is_last = false;
  for (uint64_t round = 1; !is_last; ++round) {
    threads += run_round(random, totals);
    require(kSanitized || support::peak_resident_bytes() <= kMostResident, "peak memory is bounded");
    is_last = std::chrono::steady_clock::now() >= end;
    if (round % kRoundsPerClearing != 0 && !is_last) continue;
    totals += Worker(0, 1).clear_shelves();
    malloc_trim(0);
    most_when_empty = std::max(most_when_empty, support::resident_bytes());
    require(kSanitized || most_when_empty <= kMostResidentWhenEmpty, "an empty heap gives its memory back");
  }
  std::printf("%s: %" PRIu64 " blocks, %" PRIu64 " MiB checked, %zu workers, %" PRIu64 " forks, %" PRIu64
              " trims, %" PRIu64 " private heaps; resident %zu MiB at the peak, at most %zu KiB when empty\n",
              arena_design(), totals.blocks, totals.checked_bytes / kMiB, threads, totals.forks, totals.trims,
              totals.private_heaps, support::peak_resident_bytes() / kMiB, most_when_empty / support::kKiB);
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  soak::require(argc == 2 || argc == 3, "the arguments are SECONDS [SEED]");
  soak::run(std::chrono::duration<double>(std::stod(argv[1])), argc == 3 ? std::stoull(argv[2]) : 1);
}

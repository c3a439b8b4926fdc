// The model allows what it should, and the reduction loses no outcome.
#include <cstdio>
#include <cstdlib>

#include "os/sync.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace {

using checker::kMostThreads;
using checker::Reduction;
using checker::require;

enum Operation : uint8_t {
  kLoad,
  kLoadAcquire,
  kStore,
  kStoreRelease,
  kAdd,
  kCompare,
  kLightFence,
  kHeavyFence,
  kLocked,  // holds the word's mutex over the next instruction
  kTryLocked,
  kNothing,
};

struct Instruction {
  Operation operation = kNothing;
  size_t word = 0;
};

using Code = std::array<std::array<Instruction, 3>, kMostThreads>;

Code code;
std::array<arena::Atomic<uint64_t>, 2> words;
std::array<uint32_t, 2> mutexes;
std::array<uint64_t, kMostThreads> seen;  // a digit for each value that the thread has read

void run(size_t thread, size_t index) {
  const auto [operation, which] = code[thread][index];
  auto& word = words[which];
  const auto see = [thread](uint64_t value) { seen[thread] = seen[thread] * 16 + value % 16; };
  const uint64_t value = 1 + thread * code[thread].size() + index;
  uint64_t expected = 0;
  if (operation == kLoad) see(word.load(arena::kRelaxed));
  if (operation == kLoadAcquire) see(word.load(arena::kAcquire));
  if (operation == kStore) word.store(value, arena::kRelaxed);
  if (operation == kStoreRelease) word.store(value, arena::kRelease);
  if (operation == kAdd) see(word.fetch_add(value, arena::kRelaxed));
  if (operation == kCompare) see(word.compare_exchange_strong(expected, value, arena::kAcquireRelease) ? 0 : expected);
  if (operation == kLightFence) arena::light_fence();
  if (operation == kHeavyFence) arena::os::fence_all_threads();
  if (operation == kLocked) checker::lock(mutexes[which]);
  if (operation == kLocked || operation == kTryLocked) {
    const bool is_locked = operation == kLocked || checker::try_lock(mutexes[which]);
    see(is_locked ? 1 : 0);
    if (index + 1 < code[thread].size() && code[thread][index + 1].operation < kLocked) run(thread, index + 1);
    if (is_locked) checker::unlock(mutexes[which]);
  }
}

template <size_t kThread>
void run_thread() {
  for (size_t index = 0; index < code[kThread].size(); ++index) {
    const Operation operation = code[kThread][index].operation;
    run(kThread, index);
    if (operation == kLocked || operation == kTryLocked) ++index;
  }
}

void note_words() {
  uint64_t outcome = words[0].load(arena::kRelaxed) * 64 + words[1].load(arena::kRelaxed);
  for (const uint64_t values : seen) outcome = outcome << 16 | values;
  checker::note_outcome(outcome);
}

checker::Result explore(const Code& explored, checker::Bound bound = {}, Reduction reduction = Reduction::kOn) {
  code = explored;
  return checker::explore({[] {}, {run_thread<0>, run_thread<1>, run_thread<2>}, note_words}, bound, reduction);
}

// Each thread stores to one word and loads the other. In the fourth outcome neither sees the other's store.
size_t store_buffering(Operation one_fence, Operation other_fence) {
  return explore({{{{{kStore, 0}, {one_fence}, {kLoad, 1}}}, {{{kStore, 1}, {other_fence}, {kLoad, 0}}}}}).outcomes;
}

// In the fourth outcome the flag is seen and the data is not.
size_t message_passing(Operation store, Operation load) {
  return explore({{{{{kStore, 0}, {store, 1}}}, {{{load, 1}, {kLoad, 0}}}}}).outcomes;
}

}  // namespace

void check_the_checker(size_t random_programs) {
  require(store_buffering(kNothing, kNothing) == 4, "stores are not buffered");
  require(store_buffering(kLightFence, kLightFence) == 4, "compiler fences alone order stores");
  require(store_buffering(kNothing, kHeavyFence) == 4, "membarrier binds the compiler");
  require(store_buffering(kLightFence, kHeavyFence) == 3, "the pair of fences orders nothing");
  require(message_passing(kStoreRelease, kLoad) == 4, "a relaxed load acquires");
  require(message_passing(kStore, kLoadAcquire) == 4, "a relaxed store releases");
  require(message_passing(kStoreRelease, kLoadAcquire) == 3, "release and acquire order nothing");

  // Each thread loads a word and stores to it. Both load 0 only after a preemption or by a stale load.
  const Code increments{{{{{kLoad, 0}, {kStore, 0}}}, {{{kLoad, 0}, {kStore, 0}}}}};
  require(explore(increments, 0).outcomes == 2, "a bound of 0 allows a departure");
  require(explore(increments, 1).outcomes == 4, "a bound of 1 allows no departure");

  size_t reduced_runs = 0;
  size_t all_runs = 0;
  std::array<unsigned short, 3> seed{1, 2, 3};
  const auto below = [&seed](size_t bound) { return static_cast<size_t>(nrand48(seed.data())) % bound; };
  for (size_t count = 0; count < random_programs; ++count) {
    Code random;
    for (auto& instructions : random) {
      for (Instruction& each : instructions) each = {static_cast<Operation>(below(kNothing + 1)), below(words.size())};
    }
    const checker::Result reduced = explore(random);
    const checker::Result all = explore(random, {}, Reduction::kOff);
    require(reduced.outcomes == all.outcomes, "the reduction changes the outcomes");
    for (const size_t bound : {1, 2}) {
      require(explore(random, bound).outcomes == explore(random, bound, Reduction::kOff).outcomes,
              "the reduction changes the outcomes within a bound");
    }
    require(explore(random, SIZE_MAX).outcomes == all.outcomes, "a bound that is never reached changes the outcomes");
    reduced_runs += reduced.interleavings;
    all_runs += all.interleavings;
  }
  std::printf("%zu random programs have the same outcomes in %zu runs as in all %zu\n", random_programs, reduced_runs,
              all_runs);
}

}  // namespace interleavings

#include "checker/scheduler.hpp"

#include <ucontext.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <unordered_set>
#include <utility>

#include "checker/program_memory.hpp"

namespace checker {
namespace {

constexpr size_t kNobody = kMostThreads;  // `set_up`, `finish` and the scheduler itself

struct Thread {
  ucontext_t context{};
  std::vector<std::byte> stack = std::vector<std::byte>(256 * arena::kKiB);
  std::vector<std::byte> locals;
  std::vector<std::byte> saved_locals;
  const uint32_t* sleeps_on = nullptr;
  bool woke_early = false;
};

const Program* program = nullptr;
std::optional<Search> search;
MemoryModel model;
std::unordered_set<uint64_t> outcomes;

std::array<Thread, kMostThreads> threads;
std::array<timespec, kNobody + 1> times{};
ucontext_t home;
size_t current = kNobody;
Threads unfinished;
Steps pending;
bool are_all_started = false;
bool are_early_wakes_allowed = false;
std::optional<size_t> picked;

void swap_locals(Thread& thread) { std::ranges::swap_ranges(thread.locals, program_memory::thread_locals()); }

bool waits_for_lock(size_t thread) {
  return unfinished[thread] && pending[thread].kind == Step::kLock &&
         *static_cast<const uint32_t*>(pending[thread].word) != 0;
}

void pick() {
  Threads enabled;
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    enabled[thread] = unfinished[thread] && threads[thread].sleeps_on == nullptr && !waits_for_lock(thread);
  }
  require(enabled.any() || unfinished.none(), "deadlock: a thread sleeps and nobody will wake it");
  picked = search->pick(enabled, pending);
}

void run_thread() {
  program->threads[current]();
  unfinished.reset(current);
  if (are_all_started) pick();
}

void resume(size_t thread) {
  swap_locals(threads[thread]);
  current = thread;
  swapcontext(&home, &threads[thread].context);
  current = kNobody;
  swap_locals(threads[thread]);
}

// Runs it up to its first step.
void start(size_t index) {
  Thread& thread = threads[index];
  thread.locals = thread.saved_locals;
  thread.sleeps_on = nullptr;
  thread.woke_early = false;
  unfinished[index] = program->threads[index] != nullptr;
  if (!unfinished[index]) return;
  getcontext(&thread.context);
  thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  thread.context.uc_link = &home;
  makecontext(&thread.context, run_thread, 0);
  resume(index);
}

// False if the run was cut short, as the repetition of another.
bool run_threads() {
  model.start_run();
  times = {};
  are_all_started = false;
  for (size_t thread = 0; thread < kMostThreads; ++thread) start(thread);
  are_all_started = true;
  for (pick(); picked;) resume(*picked);
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    if (waits_for_lock(thread)) search->note_blocked(thread, pending[thread]);
  }
  return unfinished.none();
}

}  // namespace

Result explore(const Program& explored, Reduction reduction) {
  program_memory::start();
  std::signal(SIGABRT, [](int) { fail("the program stopped itself"); });  // NOLINT(bugprone-signal-handler)
  program = &explored;
  search.emplace(reduction);
  outcomes.clear();

  const std::span<std::byte> locals = program_memory::thread_locals();
  for (Thread& thread : threads) thread.locals.assign(locals.begin(), locals.end());
  program->set_up();
  program_memory::save();
  for (Thread& thread : threads) thread.saved_locals = thread.locals;
  const std::vector<std::byte> saved_locals(locals.begin(), locals.end());

  Result result;
  do {
    if (run_threads()) {
      program->finish();
      ++result.interleavings;
      result.with_stale_loads += model.has_loaded_stale() ? 1 : 0;
      result.most_steps = std::max<size_t>(result.most_steps, search->now());
    }
    program_memory::restore();
    std::ranges::copy(saved_locals, locals.begin());
  } while (search->start_next_run());
  search.reset();
  result.outcomes = outcomes.size();
  return result;
}

void fail(const char* fault) {
  std::printf("fault: %s\n", fault);
  if (search) search->print_run();
  std::fflush(stdout);
  std::_Exit(EXIT_FAILURE);
}

void allow_early_wakes() { are_early_wakes_allowed = true; }

void note_outcome(uint64_t outcome) { outcomes.insert(outcome); }

void as_thread(size_t thread, Function function) {
  swap_locals(threads[thread]);
  function();
  swap_locals(threads[thread]);
}

std::optional<scheduler::Turn> scheduler::await(const Step& step) {
  if (current == kNobody) return std::nullopt;
  const size_t thread = current;
  pending[thread] = step;
  if (are_all_started) pick();
  if (!are_all_started || picked != thread) swapcontext(&threads[thread].context, &home);
  return Turn{thread, *search, model};
}

void scheduler::touch(const void* address, size_t bytes, MemoryModel::Access access, const void* code) {
  if (current == kNobody || !program_memory::is_shared(arena::address_of(address))) return;
  if (model.touch(current, arena::address_of(address), bytes, access)) return;
  std::printf("thread %zu touches %p at %p\n", current, address, code);
  fail("data race");
}

timespec& scheduler::time() { return times[current]; }

void scheduler::sleep_if(const uint32_t& word, uint32_t expected, const void* code) {
  require(await({Step::kRead, &word, code}).has_value(), "deadlock: the only thread sleeps");
  if (word != expected) return;
  Thread& thread = threads[current];
  if (are_early_wakes_allowed && !thread.woke_early && search->choose(2) == 1) {
    thread.woke_early = true;
    return;
  }
  thread.sleeps_on = &word;
  await({Step::kRead, &thread, code});
}

void scheduler::wake_one(const uint32_t& word, const void* code) {
  if (!await({Step::kWrite, &word, code})) return;
  std::vector<size_t> sleepers;
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    if (threads[thread].sleeps_on == &word) sleepers.push_back(thread);
  }
  if (sleepers.empty()) return;
  const size_t woken = sleepers[search->choose(sleepers.size())];
  threads[woken].sleeps_on = nullptr;
  search->note_woken(woken);
}

}  // namespace checker

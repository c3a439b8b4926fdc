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

// A list that has become a cycle would keep a walk going for good, with no step for the search to count.
constexpr size_t kMostTouches = 10'000'000;

// What a thread is at, in one run.
struct Doings {
  void* (*run)(void*) = nullptr;  // from pthread_create until it is joined
  void* argument = nullptr;
  uint32_t is_running = 0;  // the same; its joiner waits for this as for a mutex
  const uint32_t* sleeps_on = nullptr;
  Time timer = 0;  // the step at which its sleep began, if that has a limit
  size_t timeouts = 0;
  bool woke_early = false;
  bool has_written = true;  // from its last step on
};

struct Thread : Doings {
  ucontext_t context{};
  std::vector<std::byte> stack = std::vector<std::byte>(256 * arena::kKiB);
  std::vector<std::byte> locals;
  std::vector<std::byte> saved_locals;
};

const Program* program = nullptr;
std::optional<Search> search;
MemoryModel model;
std::unordered_set<uint64_t> outcomes;

std::array<Thread, kMostThreads> threads;
std::array<timespec, kNobody + 1> times{};
ucontext_t home;
size_t current = kNobody;
size_t borrowed = kNobody;  // by as_thread()
std::vector<std::byte> new_locals;
bool is_child = false;
size_t allowed_timeouts = 0;
size_t touches = 0;  // in this run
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

bool is_alone() { return current == kNobody || is_child; }

void require_bound() { require(search->is_bounded(), "this scenario needs a bound"); }

// Whether every thread has ended, or was started by pthread_create and sleeps.
bool is_over() {
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    if (unfinished[thread] && (threads[thread].run == nullptr || threads[thread].sleeps_on == nullptr)) return false;
  }
  return true;
}

// Ends the longest of the sleeps that have a limit. The result has that thread, if any.
Threads time_out() {
  const auto sleeper = std::ranges::min_element(threads, {}, [](const Thread& each) { return each.timer - 1U; });
  if (is_child || sleeper->timer == 0) return {};
  sleeper->sleeps_on = nullptr;
  ++sleeper->timeouts;
  sleeper->timer = 0;
  return Threads{}.set(static_cast<size_t>(sleeper - threads.begin()));
}

void pick() {
  Threads enabled;
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    enabled[thread] = unfinished[thread] && threads[thread].sleeps_on == nullptr && !waits_for_lock(thread);
  }
  if (enabled.none()) enabled = time_out();
  require(enabled.any() || is_over(), "deadlock: a thread sleeps and nobody will wake it");
  picked = search->pick(enabled, pending);
}

void run_thread() {
  if (Thread& thread = threads[current]; thread.run != nullptr) {
    thread.run(thread.argument);
    end_thread();
    scheduler::await({Step::kWrite, &thread.is_running, nullptr});
    thread.is_running = 0;
  } else {
    program->threads[current]();
  }
  unfinished.reset(current);
  if (are_all_started) pick();
}

void prepare(Thread& thread) {
  getcontext(&thread.context);
  thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  thread.context.uc_link = &home;
  makecontext(&thread.context, run_thread, 0);
}

void wake(size_t thread) {
  threads[thread].sleeps_on = nullptr;
  threads[thread].timer = 0;
  search->note_woken(thread);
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
  static_cast<Doings&>(thread) = {};
  unfinished[index] = program->threads[index] != nullptr;
  if (!unfinished[index]) return;
  prepare(thread);
  resume(index);
}

// False if the run was cut short, as the repetition of another.
bool run_threads() {
  model.start_run();
  times = {};
  touches = 0;
  is_child = are_all_started = false;
  for (size_t thread = 0; thread < kMostThreads; ++thread) start(thread);
  are_all_started = true;
  for (pick(); picked;) resume(*picked);
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    if (waits_for_lock(thread)) search->note_blocked(thread, pending[thread]);
  }
  return is_over();
}

}  // namespace

Result explore(const Program& explored, Bound bound, Reduction reduction) {
  program_memory::start();
  std::signal(SIGABRT, [](int) { fail("the program stopped itself"); });  // NOLINT(bugprone-signal-handler)
  program = &explored;
  search.emplace(bound, reduction);
  outcomes.clear();

  const std::span<std::byte> locals = program_memory::thread_locals();
  new_locals.assign(locals.begin(), locals.end());
  for (Thread& thread : threads) thread.locals = new_locals;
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
  borrowed = thread;
  function();
  borrowed = kNobody;
  swap_locals(threads[thread]);
}

void allow_timeouts(size_t count) { allowed_timeouts = count; }

size_t unjoined_threads() {
  return static_cast<size_t>(std::ranges::count_if(threads, [](const Thread& each) { return each.run != nullptr; }));
}

Side fork() {
  require_bound();
  scheduler::await({Step::kFork, &is_child, __builtin_return_address(0)});
  if (search->choose(2) == 0) return Side::kParent;
  is_child = true;
  unfinished.reset();
  return Side::kChild;
}

size_t scheduler::self() { return current != kNobody ? current : borrowed; }

bool scheduler::exists(size_t thread) { return !is_child && (current == kNobody || unfinished[thread]); }

size_t scheduler::spawn(void* (*run)(void*), void* argument, const void* code) {
  require_bound();
  require(await({Step::kWrite, &threads, code}).has_value(), "only a thread of a run may start another");
  size_t index = 0;
  while (index < kMostThreads && (program->threads[index] != nullptr || threads[index].run != nullptr)) ++index;
  require(index < kMostThreads, "the program starts too many threads");
  Thread& thread = threads[index];
  static_cast<Doings&>(thread) = {.run = run, .argument = argument, .is_running = 1};
  thread.locals = new_locals;
  prepare(thread);
  unfinished.set(index);
  pending[index] = {Step::kRead, &thread, code};
  model.order(current, index);
  return index;
}

void scheduler::join(size_t thread, const void* code) {
  require(threads[thread].run != nullptr, "a thread is joined that does not exist");
  require(await({Step::kLock, &threads[thread].is_running, code}).has_value(),
          "only a thread of a run may join another");
  model.order(thread, current);
  threads[thread].run = nullptr;
}

std::optional<scheduler::Turn> scheduler::await(const Step& step) {
  if (is_alone()) return std::nullopt;
  const size_t thread = current;
  pending[thread] = step;
  pending[thread].follows_write = std::exchange(threads[thread].has_written, step.kind != Step::kRead);
  if (are_all_started) pick();
  if (!are_all_started || picked != thread) swapcontext(&threads[thread].context, &home);
  return Turn{thread, *search, model};
}

void scheduler::touch(const void* address, size_t bytes, MemoryModel::Access access, const void* code) {
  require(++touches < kMostTouches, "endless loop");
  if (is_alone() || !program_memory::is_shared(arena::address_of(address))) return;
  if (access == MemoryModel::Access::kWrite) threads[current].has_written = true;
  if (model.touch(current, arena::address_of(address), bytes, access)) return;
  std::printf("thread %zu touches %p at %p\n", current, address, code);
  fail("data race");
}

timespec& scheduler::time() { return times[current]; }

void scheduler::pass_time(timespec length) {
  constexpr long kSecond = 1'000'000'000;
  const long nanoseconds = time().tv_nsec + length.tv_nsec;
  time() = {time().tv_sec + length.tv_sec + nanoseconds / kSecond, nanoseconds % kSecond};
}

void scheduler::sleep_if(const uint32_t& word, uint32_t expected, const timespec* limit, const void* code) {
  const std::optional<Turn> turn = await({Step::kRead, &word, code});
  require(turn.has_value(), "deadlock: the only thread sleeps");
  turn->model.load_latest(current, &word, word, std::memory_order_relaxed);
  if (word != expected) return;
  Thread& thread = threads[current];
  if (are_early_wakes_allowed && !thread.woke_early && search->choose(2) == 1) {
    thread.woke_early = true;
    return;
  }
  const size_t timeouts = thread.timeouts;
  if (limit != nullptr) require_bound();
  if (limit != nullptr && timeouts < allowed_timeouts) {
    ++thread.timeouts;
  } else {
    thread.sleeps_on = &word;
    thread.timer = limit != nullptr ? search->now() : 0;
    await({Step::kRead, &thread, code});
  }
  if (limit != nullptr && thread.timeouts != timeouts) pass_time(*limit);
}

void scheduler::wake_one(const uint32_t& word, const void* code) {
  if (!await({Step::kWrite, &word, code})) return;
  std::vector<size_t> sleepers;
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    if (threads[thread].sleeps_on == &word) sleepers.push_back(thread);
  }
  if (!sleepers.empty()) wake(sleepers[search->choose(sleepers.size())]);
}

void scheduler::wake_all(const uint32_t& word, const void* code) {
  if (!await({Step::kWrite, &word, code})) return;
  for (size_t thread = 0; thread < kMostThreads; ++thread) {
    if (threads[thread].sleeps_on == &word) wake(thread);
  }
}

}  // namespace checker

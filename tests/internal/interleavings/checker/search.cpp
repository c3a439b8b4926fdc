#include "checker/search.hpp"

#include <cstdio>
#include <utility>

namespace checker {
namespace {

constexpr size_t kMostSteps = 20'000;

size_t first_of(Threads threads) { return static_cast<size_t>(__builtin_ctzl(threads.to_ulong())); }

bool conflict(const Step& one, const Step& other) {
  return one.word == other.word && (one.kind != Step::kRead || other.kind != Step::kRead);
}

}  // namespace

std::optional<size_t> Search::pick(Threads enabled, const Steps& pending) {
  require(events_.size() < kMostSteps, "livelock: a thread spins for as long as another is not running");
  if (events_.size() == branches_.size()) {
    const Threads awake = enabled & ~asleep_;
    if (awake.none()) return std::nullopt;
    add_branch(enabled, awake);
  }
  const Branch& branch = branches_[events_.size()];
  require(enabled[branch.thread], "the program does not repeat itself");
  for (size_t other = 0; other < kMostThreads; ++other) {
    asleep_[other] = reduces_ && branch.asleep[other] && !conflict(pending[other], pending[branch.thread]);
  }
  departures_ += is_preemption(branch.thread, enabled) ? 1 : 0;
  record(branch.thread, pending[branch.thread]);
  return branch.thread;
}

bool Search::is_preemption(size_t thread, Threads enabled) const {
  return !events_.empty() && events_.back().thread != thread && enabled[events_.back().thread];
}

// The first run through a point lets the same thread go on.
void Search::add_branch(Threads enabled, Threads awake) {
  const bool goes_on = !events_.empty() && awake[events_.back().thread];
  Branch branch{goes_on ? events_.back().thread : first_of(awake), {}, asleep_, {}};
  if (!reduces_ && (!goes_on || may_depart())) (goes_on && prunes_ ? branch.preempters : branch.to_try) = enabled;
  branches_.push_back(branch);
}

// The steps that a run has in common with the last have had their turn. A child finds the same memory anywhere in a row
// of loads, such as a scan of flags, so one fork serves the whole row.
void Search::preempt_before_conflicts(size_t thread, const Step& step) {
  if (now() < replayed_) return;
  const auto allow = [this](size_t index) { branches_[index].to_try |= branches_[index].preempters; };
  for (size_t index = 0; step.kind == Step::kFork && index <= now(); ++index) {
    if (index == now() || (events_[index].thread != thread && events_[index].step.follows_write)) allow(index);
  }
  for (Time time = word_at(step.word).touched; time != 0; time = event(time).before) {
    if (event(time).thread != thread && conflict(event(time).step, step)) allow(time - 1U);
  }
}

size_t Search::choose(size_t count) {
  Branch& branch = branches_[now() - 1];
  branch.choices = count;
  return branch.choice;
}

size_t Search::choose_departure(size_t count) {
  const size_t choice = choose(may_depart() ? count : 1);
  departures_ += choice != 0 ? 1 : 0;
  return choice;
}

Search::Word& Search::word_at(const void* address) {
  Word& word = words_[address];
  if (word.run != run_) word = {.run = run_};
  return word;
}

void Search::record(size_t thread, const Step& step) {
  if (prunes_) preempt_before_conflicts(thread, step);
  Word& word = word_at(step.word);
  if (!reduces_) {
    events_.push_back({thread, step, {}, std::exchange(word.touched, now() + 1)});
    return;
  }
  Clock& clock = clocks_[thread];
  before_step_ = clock;
  if (step.kind == Step::kLock) race_for_lock(thread, word);

  // Latest first, so that a step which already comes before one of the others is not taken for a race.
  std::array<Time, kMostThreads + 1> conflicting{word.written};
  if (step.kind != Step::kRead) std::ranges::copy(word.read, conflicting.begin() + 1);
  std::sort(conflicting.rbegin(), conflicting.rend());
  for (Time& earlier : conflicting) {
    if (follows(clock, earlier)) {
      earlier = 0;
    } else {
      join(clock, event(earlier).clock);
    }
  }
  for (const Time earlier : conflicting) {
    if (earlier != 0 && step.kind != Step::kLock) reverse(earlier, thread, clock);
  }

  clock[thread] = now() + 1;
  events_.push_back({thread, step, clock, 0});
  (step.kind == Step::kRead ? word.read[thread] : word.written) = now();
}

// A lock cannot come before the unlock that it waits for, but it can before the lock that went with that.
void Search::race_for_lock(size_t thread, const Word& word) {
  if (reduces_ && !follows(clocks_[thread], word.locked)) reverse(word.locked, thread, clocks_[thread]);
}

// Sees to it that some run has the thread's pending step, whose clock is given, before the step `earlier`. That run
// takes first all the steps since then that do not follow from `earlier`, and may begin with any that follows none of
// the rest.
void Search::reverse(Time earlier, size_t thread, const Clock& clock) {
  if (now() < replayed_) return;
  Clock firsts{};
  Threads beginners;
  const auto add = [&](size_t taker, Time time, const Clock& its_clock) {
    if (firsts[taker] != 0) return;
    beginners[taker] =
        std::ranges::none_of(firsts, [&](Time first) { return first != 0 && follows(its_clock, first); });
    firsts[taker] = time;
  };
  for (Time time = earlier + 1; time <= now(); ++time) {
    if (!follows(event(time).clock, earlier)) add(event(time).thread, time, event(time).clock);
  }
  add(thread, now() + 1, clock);

  Branch& branch = branches_[earlier - 1];
  if ((beginners & (branch.to_try | branch.asleep)).none()) branch.to_try.set(first_of(beginners));
}

bool Search::start_next_run() {
  for (; !branches_.empty(); branches_.pop_back()) {
    Branch& branch = branches_.back();
    if (++branch.choice < branch.choices) break;
    branch.asleep.set(branch.thread);
    if (const Threads left = branch.to_try & ~branch.asleep; left.any()) {
      branch = {first_of(left), branch.to_try, branch.asleep, {}};
      break;
    }
  }
  if (branches_.empty()) return false;
  ++run_;
  replayed_ = branches_.size() - 1;
  events_.clear();
  clocks_ = {};
  departures_ = 0;
  return true;
}

void Search::print_run() const {
  std::printf("in run %zu, which went (addr2line -fiCe names the code):\n", run_);
  for (size_t index = 0; index < events_.size(); ++index) {
    const Event& each = events_[index];
    const bool is_unusual = branches_[index].choice != 0;
    if (is_unusual || index + 1 == events_.size() || events_[index + 1].thread != each.thread) {
      std::printf("  thread %zu up to step %zu at %p%s\n", each.thread, index + 1, each.step.code,
                  is_unusual ? ", a stale load, an unusual wake-up or a fork" : "");
    }
  }
}

}  // namespace checker

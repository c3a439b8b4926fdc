// Which thread goes next: dynamic partial-order reduction with source sets and sleep sets.
//
// Two steps conflict if they touch the same word and one writes. Runs that differ only in the order of steps that do
// not conflict are the same interleaving, and one of them is made. Whenever a run shows two conflicting steps that
// could have come the other way round, a later run has them so.
//
// With a bound, that reduction would lose runs, so a weaker one stands in: a thread is preempted only before a step
// that some run shows to conflict with a later one of another thread. Any other preemption could as well come a step
// later.
#pragma once

#include <bitset>
#include <optional>
#include <unordered_map>
#include <vector>

#include "checker/clock.hpp"

namespace checker {

using Threads = std::bitset<kMostThreads>;

struct Step {
  enum Kind : uint8_t { kRead, kWrite, kLock, kFork };  // a fork conflicts with every step that follows a write

  Kind kind = kRead;
  const void* word = nullptr;
  const void* code = nullptr;
  bool follows_write = true;  // its thread's last step, or the code since, has written to shared memory
};

using Steps = std::array<Step, kMostThreads>;

class Search {
 public:
  Search(Bound bound, Reduction reduction)
      : bound_(bound), reduces_(!bound && reduction == Reduction::kOn), prunes_(bound && reduction == Reduction::kOn) {}

  [[nodiscard]] bool is_bounded() const { return bound_.has_value(); }

  // The thread that now takes its pending step. None if every way on from here has been seen.
  std::optional<size_t> pick(Threads enabled, const Steps& pending);

  // For a step that can end in `count` ways. Each gets its run.
  size_t choose(size_t count);

  // The same where each way but the first is a departure.
  size_t choose_departure(size_t count);

  // What the current step did.
  void note_locked() { word_at(events_.back().step.word).locked = now(); }
  void note_woken(size_t thread) { join(clocks_[thread], events_.back().clock); }

  // The thread still waits for a mutex as the run is cut short.
  void note_blocked(size_t thread, const Step& step) { race_for_lock(thread, word_at(step.word)); }

  // Steps are numbered from 1, and this is the current one's number.
  [[nodiscard]] Time now() const { return static_cast<Time>(events_.size()); }

  // Whether another run has the current step before that earlier one, and all else the same.
  [[nodiscard]] bool will_overtake(Time earlier) const { return reduces_ && !follows(before_step_, earlier); }

  // False if there is no run left to make.
  bool start_next_run();

  void print_run() const;

 private:
  // A point of the run, and what is left to try there. It outlives the run.
  struct Branch {
    size_t thread;
    Threads to_try;
    Threads asleep;      // their pending steps were tried here or earlier, and no conflicting step has come since
    Threads preempters;  // that a bound would allow here, if the step turns out to conflict
    size_t choice = 0;
    size_t choices = 1;
  };

  struct Event {
    size_t thread;
    Step step;
    Clock clock;  // the steps that must come before it, and itself
    Time before;  // the last step on the same word
  };

  // The last steps on a word.
  struct Word {
    size_t run = 0;
    Time touched = 0;
    Time written = 0;
    Time locked = 0;
    Clock read{};
  };

  Word& word_at(const void* address);
  [[nodiscard]] const Event& event(Time time) const { return events_[time - 1]; }
  [[nodiscard]] bool follows(const Clock& clock, Time time) const {
    return time == 0 || clock[event(time).thread] >= time;
  }

  [[nodiscard]] bool may_depart() const { return !bound_ || departures_ < *bound_; }
  [[nodiscard]] bool is_preemption(size_t thread, Threads enabled) const;
  void add_branch(Threads enabled, Threads awake);
  void preempt_before_conflicts(size_t thread, const Step& step);
  void record(size_t thread, const Step& step);
  void race_for_lock(size_t thread, const Word& word);
  void reverse(Time earlier, size_t thread, const Clock& clock);

  Bound bound_;
  bool reduces_;
  bool prunes_;
  size_t departures_ = 0;
  size_t run_ = 1;
  size_t replayed_ = 0;  // steps that this run has in common with the last
  std::vector<Branch> branches_;
  std::vector<Event> events_;
  std::unordered_map<const void*, Word> words_;
  std::array<Clock, kMostThreads> clocks_{};
  Clock before_step_{};
  Threads asleep_;
};

}  // namespace checker

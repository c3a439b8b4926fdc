// Profiling a process that is running already.
#include <cstring>
#include <thread>

#include "common/command_line.hpp"
#include "common/text.hpp"
#include "recorder.hpp"
#include "signals.hpp"
#include "sources.hpp"

namespace arena::outside {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Clock = Recorder::Clock;

// The lease is renewed at each beat. So a second profiler can tell a living one from what a killed one has left.
constexpr auto kBeat = 200ms;
constexpr auto kSilenceOfTheDead = 1500ms;

// Keeps the process sampling for as long as this lives, and renews in time.
class Lease {
 public:
  explicit Lease(Target& target) : target_(target), last_(target.last_request(requests::kLease)) {
    for (const auto end = Clock::now() + kSilenceOfTheDead; last_.rate != 0 && Clock::now() < end;) {
      std::this_thread::sleep_for(kBeat / 4);
      check_that_it_is_ours();
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    try {
      if (has_asked_) ask_for(0), await_answer();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the process has gone, or the lease is another profiler's
    }
  }

  void ask_for(uint64_t rate) {
    check_that_it_is_ours();
    if (has_asked_) is_answered();
    last_ = target_.send(requests::kLease, {.rate = rate});
    has_asked_ = true;
  }

  // A process without a helper takes the request before it next allocates, so nothing is lost by going on.
  bool await_answer() {
    const auto end = Clock::now() + (target_.has_helper() ? 2s : kBeat);
    while (!is_answered() && Clock::now() < end) std::this_thread::sleep_for(5ms);
    return is_answered();
  }

 private:
  [[nodiscard]] std::string process() const { return "process " + std::to_string(target_.process().id()); }

  void check_that_it_is_ours() {
    const requests::Request found = target_.last_request(requests::kLease);
    if (found.rate == 0 && !has_asked_) last_ = found;
    if (found != last_) throw Problem{process() + " is being sampled by another arena-profile"};
  }

  bool is_answered() {
    const Target::Progress progress = target_.progress_of(requests::kLease, last_);
    if (progress.error != 0) throw Problem{process() + " cannot start sampling: " + std::strerror(progress.error)};
    return progress.stage == Target::Stage::kAnswered;
  }

  Target& target_;
  requests::Request last_;
  bool has_asked_ = false;
};

// A slow leak needs a fine rate to be seen, and a busy process a coarse one to stay fast. So the rate starts fine, and
// doubles up to the library's default while there are many samples, live or in each second.
class RateChooser {
 public:
  explicit RateChooser(const Profile& before)
      : live_before_(before.total(profile::kLiveBytes)), allocated_(before.total(profile::kTotalBytes)) {}

  [[nodiscard]] uint64_t rate() const { return rate_; }

  void heed(const Profile& now) {
    constexpr uint64_t kMostLiveSamples = 2000;
    constexpr uint64_t kMostSamplesInABeat = 400;
    const uint64_t allocated_before = std::exchange(allocated_, now.total(profile::kTotalBytes));
    const uint64_t least = std::max(subtract_or_zero(now.total(profile::kLiveBytes), live_before_) / kMostLiveSamples,
                                    subtract_or_zero(allocated_, allocated_before) / kMostSamplesInABeat);
    while (rate_ < least && rate_ < Settings{}.profile_rate) rate_ *= 2;
  }

 private:
  uint64_t rate_ = 64 * kKiB;
  uint64_t live_before_;
  uint64_t allocated_;
};

// One line on a terminal, which is rewritten and at last removed.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(const std::string& text) const {
    if (is_terminal_) std::fprintf(stderr, "\r%s\x1b[K", text.c_str());
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

// `start` becomes the time when the process was told.
void sample(Recorder& recorder, const Sampling& sampling, Clock::time_point& start) {
  Target& target = recorder.target();
  const HeldSignals signals{SIGINT, SIGTERM, SIGHUP};
  Lease lease(target);
  RateChooser chooser(recorder.latest());
  lease.ask_for(sampling.rate.value_or(chooser.rate()));
  const std::string delay = lease.await_answer() ? "" : ". It has not begun: " + target.what_it_waits_for();
  start = Clock::now();
  say("sampling " + title_of(target.process()) + " for " + seconds_text(sampling.time) + ", or until Ctrl-C" + delay);

  const ProgressLine progress;
  for (const auto end = start + sampling.time; Clock::now() < end;) {
    lease.ask_for(sampling.rate.value_or(chooser.rate()));
    if (signals.wait(std::min<Clock::duration>(kBeat, end - Clock::now()))) break;
    recorder.read_if_due();
    chooser.heed(recorder.latest());
    progress.show("  " + seconds_text(Clock::now() - start) + ": " +
                  size_text(recorder.latest().total(profile::kLiveBytes)) + " live, of " +
                  size_text(recorder.latest().total(profile::kTotalBytes)) + " allocated");
  }
  recorder.read();
}

}  // namespace

// What was sampled before the process ended is shown all the same: it may have ended for lack of memory.
Outcome profile_process(pid_t id, const Sampling& sampling) {
  Recorder recorder{Process(id)};
  Target& target = recorder.target();
  if (!sampling.is_forced) {
    target.check_confinement(
        target.record().sampling_blocks_signals != 0 ? "the rt_sigprocmask that sampling needs there" : "");
  }
  recorder.read();
  const Profile before = recorder.latest();

  Outcome outcome;
  Clock::time_point start = recorder.time_of_latest();
  try {
    sample(recorder, sampling, start);
  } catch (const Failure& failure) {
    if (recorder.latest().stacks.empty()) throw;
    outcome.problem = describe(id, failure);
  }
  Profile& result = outcome.profiles.emplace_back(recorder.with_growth());
  result.source = "sampled for " + seconds_text(std::max(recorder.time_of_latest() - start, Clock::duration{}));
  if (result.total(profile::kTotalBytes) == before.total(profile::kTotalBytes)) {
    result.notes.emplace_back("It allocated nothing meanwhile, or too little for a sample. Give it some work.");
  }
  result.notes.push_back(before.stacks.empty()
                             ? "What it allocated before this run is not counted."
                             : "The figures include earlier samples, of which " +
                                   size_text(before.total(profile::kLiveBytes)) + " was live at this run's start.");
  return outcome;
}

}  // namespace arena::outside

// Runs one command and measures it. It reads a request on standard input and prints the outcome, both as JSON; the
// other side is arena_bench/measure/launch.py. It exists because a child's peak resident memory starts at its parent's,
// and Python's would hide a small program's. SIGUSR1 tells it that a server has done its work.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <optional>

#include "memory_watch.hpp"
#include "process_tree.hpp"
#include "require.hpp"
#include "tracepoints.hpp"

namespace launcher {

NLOHMANN_JSON_SERIALIZE_ENUM(Timeline,
                             {{Timeline::kNone, "none"}, {Timeline::kThinning, "thinning"}, {Timeline::kEven, "even"}})

namespace {

using Json = nlohmann::json;

// Short enough to stop a runaway near its cap, long enough to take well under 1% of a core from the command.
constexpr timespec kSampleInterval{.tv_sec = 0, .tv_nsec = 20'000'000};
constexpr double kGraceSeconds = 5;  // between a server's SIGTERM and its SIGKILL
constexpr int kCannotExecute = 127;

double seconds(timeval time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6; }

std::size_t largest_peak(const rusage& used) { return static_cast<std::size_t>(used.ru_maxrss) * 1024; }

Json or_null(std::size_t bytes) { return bytes == 0 ? Json() : Json(bytes); }

// A command line or an environment. Each word arrives as a list of bytes, because it need not be UTF-8.
class Words {
 public:
  explicit Words(const Json& words) : words_(words.get<std::vector<std::vector<char>>>()) {
    for (std::vector<char>& word : words_) {
      word.push_back('\0');
      pointers_.push_back(word.data());
    }
    pointers_.push_back(nullptr);
  }
  [[nodiscard]] char* const* data() const { return pointers_.data(); }

 private:
  std::vector<std::vector<char>> words_;
  std::vector<char*> pointers_;
};

sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// The scheduler shares a core evenly between sessions where it can (see autogroup in sched(7)), and otherwise between
// threads. Then the command that is first to start its threads runs ahead, and the two meet different noise.
void share_core(int core) {
  setsid();
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  if (sched_setaffinity(0, sizeof(cores), &cores) == 0) return;
  std::perror("sched_setaffinity");
  _exit(kCannotExecute);
}

class Run {
 public:
  explicit Run(const Json& request) : request_(request) {}

  Json measure() {
    std::map<std::string, TracepointCounter> counters;
    for (const auto& [name, event] : request_.at("tracepoints").items()) {
      counters.try_emplace(name, event.at("id").get<std::uint64_t>(), event.at("filter").get<std::string>());
    }
    start();
    std::string ending = watch();
    const double wall = now() - started_;
    tree_.end_all();
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    if ((ending == "exit" || ending == "stopped") && largest_peak(used) > cap_)
      ending = "memory";  // it peaked between two samples

    Json outcome = {{"ending", ending},
                    {"status", status_},
                    {"started", started_},
                    {"usage", usage(wall, used)},
                    {"timeline", memory_.timeline()},
                    {"programs", tree_.programs()},
                    {"counts", Json::object()}};
    for (const auto& [name, counter] : counters) outcome["counts"][name] = counter.count();
    return outcome;
  }

 private:
  // fork and not vfork: a child that shared our memory would inherit our peak.
  void start() {
    const Words arguments(request_.at("arguments"));
    const Words environment(request_.at("environment"));
    const auto streams = request_.at("streams").get<std::array<int, 3>>();
    const int core = request_.at("core").get<int>();
    started_ = now();
    memory_.begin(started_);
    child_ = fork();
    require(child_ >= 0, "fork");
    if (child_ > 0) return;

    if (core >= 0) share_core(core);
    setpgid(0, 0);  // a command that signals its own group must not reach the launcher
    for (int stream = 0; stream < 3; ++stream) dup2(streams.at(static_cast<std::size_t>(stream)), stream);
    for (const int file : streams) close(file);
    pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    execvpe(arguments.data()[0], arguments.data(), environment.data());
    std::perror(arguments.data()[0]);
    _exit(kCannotExecute);
  }

  // Returns how the run ended.
  std::string watch() {
    const double deadline = started_ + request_.at("timeout_seconds").get<double>();
    while (true) {
      const int signal = sigtimedwait(&signals_, nullptr, &kSampleInterval);
      if (signal == SIGINT || signal == SIGTERM) return "interrupted";
      if (const auto ending = reap()) return *ending;
      if (signal == SIGUSR1) return stop_server();
      if (now() > deadline) return "timeout";
      if (!memory_.sample_within(cap_)) return "memory";
    }
  }

  // The signal goes to the group, since the server may run under a shell or strace.
  std::string stop_server() {
    memory_.add_point();
    kill(-child_, SIGTERM);
    for (const double deadline = now() + kGraceSeconds; ProcessTree::any_left() && now() < deadline;) {
      const int signal = sigtimedwait(&signals_, nullptr, &kSampleInterval);
      if (signal == SIGINT || signal == SIGTERM) return "interrupted";
    }
    return "stopped";
  }

  std::optional<std::string> reap() {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != child_) continue;
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
      return WIFEXITED(status) ? "exit" : "signal";
    }
    return std::nullopt;
  }

  [[nodiscard]] Json usage(double wall, const rusage& used) const {
    return {{"wall_seconds", wall},
            {"user_seconds", seconds(used.ru_utime)},
            {"system_seconds", seconds(used.ru_stime)},
            {"peak_resident_bytes", std::max(memory_.peak_bytes(), largest_peak(used))},
            {"mean_resident_bytes", or_null(memory_.mean_bytes())},
            {"final_resident_bytes", or_null(memory_.last_bytes())},
            {"minor_faults", used.ru_minflt},
            {"major_faults", used.ru_majflt},
            {"voluntary_switches", used.ru_nvcsw},
            {"involuntary_switches", used.ru_nivcsw}};
  }

  const Json& request_;
  const std::size_t cap_ = request_.at("max_memory_bytes").get<std::size_t>();
  const sigset_t signals_ = block_signals();
  ProcessTree tree_;
  MemoryWatch memory_{tree_, request_.at("timeline").get<Timeline>()};
  pid_t child_ = 0;
  double started_ = 0;
  int status_ = 0;  // the exit status or the signal
};

}  // namespace
}  // namespace launcher

int main() try {
  setpgid(0, 0);                     // the terminal's signals go to the runner, which then ends the run
  prctl(PR_SET_PDEATHSIG, SIGTERM);  // a runner that is killed leaves nothing running
  const auto request = nlohmann::json::parse(stdin);
  std::puts(launcher::Run(request).measure().dump(-1, ' ', false, nlohmann::json::error_handler_t::replace).c_str());
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}

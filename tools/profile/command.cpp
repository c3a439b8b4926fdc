// Profiling a command and the processes that it starts. Each writes its profile at exit, into a folder of ours. One
// that ends by a signal or by _exit writes none, so they are also read from outside while they run.
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstring>
#include <filesystem>
#include <map>

#include "common/command_line.hpp"
#include "common/text.hpp"
#include "pprof_file.hpp"
#include "recorder.hpp"
#include "signals.hpp"
#include "sources.hpp"

namespace arena::outside {
namespace {

namespace fs = std::filesystem;

// A server's workers may change their user, so anyone may write here who knows the name. Only the command is told it.
class Folder {
 public:
  Folder() {
    const char* temporary = std::getenv("TMPDIR");
    outer_ = make_in(fs::absolute(temporary != nullptr && *temporary != '\0' ? temporary : "/tmp"), 0711);
    inner_ = make_in(outer_, 01733);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(outer_, ignored);
  }

  [[nodiscard]] std::string stem() const { return inner_ / "heap"; }
  [[nodiscard]] bool has_file_of(pid_t id) const {
    return access((stem() + "." + std::to_string(id)).c_str(), F_OK) == 0;
  }

  // STEM.PID, without drafts and numbered dumps.
  [[nodiscard]] std::vector<std::string> files() const {
    std::vector<std::string> paths;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(inner_, ignored)) {
      if (entry.path().stem() == "heap" && entry.is_regular_file(ignored)) paths.push_back(entry.path());
    }
    return paths;
  }

 private:
  static fs::path make_in(const fs::path& parent, mode_t mode) {
    std::string path = parent / "arena-profile.XXXXXX";
    if (mkdtemp(path.data()) == nullptr || chmod(path.c_str(), mode) != 0) {
      throw Problem{"cannot make a folder in " + for_terminal(parent.string()) + ": " + std::strerror(errno)};
    }
    return path;
  }

  fs::path outer_;
  fs::path inner_;
};

// arena-run chooses the library, says where a preload cannot take, and becomes the command.
pid_t start_command(char** command, std::string stem, const sigset_t& mask) {
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path() / "arena-run";
  std::string runner = access(beside.c_str(), X_OK) == 0 ? beside.string() : "arena-run";
  std::string option = "--profile";
  std::string end_of_options = "--";
  std::vector<char*> arguments{runner.data(), option.data(), stem.data(), end_of_options.data()};
  while (*command != nullptr) arguments.push_back(*command++);
  arguments.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t id = 0;
  const int error = posix_spawnp(&id, runner.c_str(), nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw Problem{"cannot start " + for_terminal(runner) + ": " + std::strerror(error)};
  return id;
}

// The last readings of the processes that have written no file.
class Family {
 public:
  Family(pid_t root, const Folder& folder) : root_(root), folder_(folder) {}

  using Reading = void (Recorder::*)();

  void read(Reading reading) {
    std::vector<pid_t> ids = descendants_of(root_);
    ids.push_back(root_);
    for (const pid_t id : ids) read(id, reading);
    std::erase_if(recorders_, [&](const auto& entry) { return folder_.has_file_of(entry.first); });
  }

  void add_to(std::vector<Profile>& profiles) const {
    for (const auto& [id, recorder] : recorders_) {
      if (folder_.has_file_of(id)) continue;
      Profile& last = profiles.emplace_back(recorder.with_growth());
      last.source = "as last seen while it ran";
      last.notes.emplace_back("It wrote no profile at its end, as after a signal or _exit, or it is still running.");
    }
  }

 private:
  // After an exec, the new program takes the place of the old one.
  void read(pid_t id, Reading reading) {
    try {
      if (const auto known = recorders_.find(id); known != recorders_.end()) return (known->second.*reading)();
    } catch (const Failure& failure) {
      if (failure.cause != Cause::kOtherProgram) return;
    }
    try {
      Recorder recorder{Process(id)};
      recorder.read();
      recorders_.insert_or_assign(id, std::move(recorder));
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it has gone, is not ours to read, or has no arena yet
    }
  }

  pid_t root_;
  const Folder& folder_;
  std::map<pid_t, Recorder> recorders_;
};

}  // namespace

// A terminal sends its signals to the command too. Those that a process sent to us alone are passed on.
Outcome profile_command(char** command, const Sampling& sampling) {
  if (sampling.rate) setenv("ARENA_PROFILE_RATE", std::to_string(*sampling.rate).c_str(), 1);
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the kernel would keep no exit status
  const HeldSignals signals{SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
  const Folder folder;
  const pid_t id = start_command(command, folder.stem(), signals.mask_before());
  allow_many_files();

  Family family(id, folder);
  int status = 0;
  constexpr std::chrono::milliseconds kLongestPause{250};
  for (std::chrono::milliseconds pause{10}; waitpid(id, &status, WNOHANG) == 0;
       pause = std::min(pause * 3 / 2, kLongestPause)) {
    const std::optional<siginfo_t> signal = signals.wait(pause);
    family.read(signal ? &Recorder::read : &Recorder::read_if_due);  // a signal may leave no later chance
    if (signal && signal->si_signo != SIGCHLD && signal->si_code <= 0) kill(id, signal->si_signo);
  }

  Outcome outcome;
  outcome.wait_status = status;
  for (const std::string& path : folder.files()) {
    try {
      outcome.profiles.push_back(read_pprof(path));
      outcome.profiles.back().source = "from its start to its end";
    } catch (const Problem& problem) {
      outcome.problem = problem.message;
    }
  }
  family.add_to(outcome.profiles);
  return outcome;
}

}  // namespace arena::outside

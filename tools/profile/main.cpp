// arena-profile shows which code holds a heap's memory.
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <clocale>
#include <csignal>

#include "common/command_line.hpp"
#include "common/text.hpp"
#include "options.hpp"
#include "output_file.hpp"
#include "page.hpp"
#include "pprof_file.hpp"
#include "symbols.hpp"

namespace arena::outside {

const char* const kToolName = "arena-profile";

namespace {

// Keeps the largest few processes, the largest first. The result is a line about the others.
std::string keep_largest(std::vector<Profile>& profiles, const View& view) {
  constexpr size_t kMostShown = 4;
  const Measure measure = view.measure.value_or(view.always_shows_peak ? Measure::kPeak : Measure::kLive);
  std::ranges::stable_sort(profiles, std::greater(), [&](const Profile& of) {
    return std::pair(total_of(of, measure), of.total(profile::kPeakBytes));
  });
  const size_t count = profiles.size();
  if (count == 1) return "";

  // A script's many small children would bury the one that matters.
  const int64_t least = std::max<int64_t>(total_of(profiles[0], measure), 0) / 20;
  size_t shown = 1;
  while (shown < std::min(count, kMostShown) && total_of(profiles[shown], measure) > least) ++shown;
  profiles.resize(shown);
  const std::string summary = shown == count ? "These " + std::to_string(count) + " processes"
                                             : "That is the largest " + std::to_string(shown) + " of " +
                                                   std::to_string(count) + " processes. They";
  return "\n" + summary + " are not added up, since a child's profile holds what it inherited.\n";
}

// A command has standard output to itself.
void present(std::vector<Profile>& profiles, const Options& options) {
  const auto show = [&](const std::string& text) {
    options.command != nullptr ? void(std::fputs(text.c_str(), stderr)) : print(text);
  };
  const std::string others = keep_largest(profiles, options.view);
  if (options.view.measure == Measure::kGrowth && profiles[0].growth.empty()) {
    throw Problem{"growth needs a running process, or two profiles of one process"};
  }
  Page page;
  std::string text;
  for (Profile& each : profiles) {
    find_frames(each);
    note_interpreter(each);
    const Blame blame(each, options.view.skipped);
    const std::string report = report_on(each, blame, options.view);
    text += (text.empty() ? "" : "\n") + report;
    if (options.html) page.add(each, blame, report);
  }
  text += others;
  if (options.output && !others.empty())
    text += for_terminal(*options.output) + " holds only " + title_of(profiles[0]) + ".\n";

  // The files come first, since a reader such as head may end us. Their failure must not cost the report.
  try {
    if (options.output) write_pprof(profiles[0], *options.output);
    if (options.html) write_file(*options.html, page.html(), Packing::kNone);
  } catch (const Problem&) {
    show(text);
    throw;
  }
  show(text);
}

// A shell stops a loop only if its child died of the signal itself. The command has left its own core.
[[noreturn]] void end_as(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(WTERMSIG(wait_status), SIG_DFL);
    std::raise(WTERMSIG(wait_status));
  }
  std::exit(WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
}

[[noreturn]] void run(const Options& options) {
  Outcome outcome;
  try {
    for (const std::optional<std::string>& path : {options.html, options.output}) {
      if (path) check_writable(*path);
    }
    outcome = options.command != nullptr ? profile_command(options.command, options.sampling)
              : options.id != 0          ? profile_process(options.id, options.sampling)
                                         : read_saved_profiles(options.files);
    if (!outcome.profiles.empty()) present(outcome.profiles, options);
  } catch (const Problem& problem) {
    outcome.problem = problem.message;
  } catch (const Failure& failure) {
    outcome.problem = describe(options.id, failure);
  } catch (const std::bad_alloc&) {
    outcome.problem = "out of memory";
  }
  // From 125 to 127, arena-run has said why the command did not start.
  const int status = outcome.wait_status;
  const bool has_started = !WIFEXITED(status) || WEXITSTATUS(status) < 125 || WEXITSTATUS(status) > 127;
  if (!outcome.problem.empty()) {
    say(outcome.problem);
    if (status == 0) std::exit(kFailed);
  } else if (outcome.profiles.empty() && has_started) {
    say("there is no profile: the command did not run on arena, or ended at once by a signal or _exit");
  }
  end_as(status);
}

}  // namespace
}  // namespace arena::outside

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  arena::outside::run(arena::outside::parse_options(argc, argv));
}

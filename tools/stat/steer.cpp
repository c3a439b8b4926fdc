#include "steer.hpp"

#include <cstring>
#include <list>
#include <thread>

#include "common/command_line.hpp"
#include "common/target.hpp"
#include "common/text.hpp"
#include "settings/values.hpp"

namespace arena::outside {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;
using Stage = Target::Stage;

constexpr int kStillWaiting = 3;

bool reads_control_group(size_t kind, std::string_view value) {
  return kind == find_setting("ARENA_SOFT_LIMIT") && values::same_word(value, "cgroup");
}

std::string unusual_calls_for(size_t kind, const requests::Request& request) {
  if (kind == requests::kTrim) return "";
  if (reads_control_group(kind, request.value.data())) return "opening its control group's files";
  const bool is_of_profile =
      setting_name(kind).starts_with("ARENA_PROFILE") && kind != find_setting("ARENA_PROFILE_RATE");
  return is_of_profile ? "catching a signal or writing a profile" : "";
}

std::string name_of_request(size_t kind) {
  return kind == requests::kTrim ? "the request to trim" : "the change of " + std::string(setting_name(kind));
}

std::string reason_for(int error, size_t setting) {
  if (error == EPERM) return "it has been set, and cannot change again";
  if (error == EINVAL) return "it expects " + std::string(setting_choices(setting));
  return std::strerror(error);
}

// One process's requests, from their sending to their answers.
class Errand {
 public:
  Errand(const Process& process, const Orders& orders) : target_(process) {
    for (const auto& [kind, request] : orders.requests) {
      if (!orders.is_forced) target_.check_confinement(unusual_calls_for(kind, request));
    }
    for (const auto& [kind, request] : orders.requests) sent_[kind] = target_.send(kind, request);
  }

  [[nodiscard]] pid_t id() const { return target_.process().id(); }

  // The result is an exit status.
  int await_answers() {
    int status = 0;
    for (const auto& [kind, sent] : sent_) {
      const int its = tell(kind, await_answer(kind, sent));
      if (status != kFailed && its != 0) status = its;
    }
    return status;
  }

 private:
  // A helper looks once a second. A large trim takes seconds.
  Target::Progress await_answer(size_t kind, const requests::Request& sent) {
    for (;; std::this_thread::sleep_for(10ms)) {
      const Target::Progress progress = target_.progress_of(kind, sent);
      const auto patience = progress.stage == Stage::kTaken ? 60s : target_.has_helper() ? 5s : 1s;
      if (progress.stage >= Stage::kAnswered || Clock::now() > start_ + patience) return progress;
    }
  }

  int tell(size_t kind, const Target::Progress& progress) {
    const std::string title = title_of(target_.process());
    const std::string request = name_of_request(kind);
    if (progress.stage == Stage::kReplaced) return say(title + " got another request in place of " + request), kFailed;
    if (progress.stage == Stage::kTaken)
      return print(title + " has taken " + request + ", and is still at it\n"), kStillWaiting;
    if (progress.stage == Stage::kWaiting) {
      return print(title + " has not taken " + request + " yet: " + target_.what_it_waits_for() + "\n"), kStillWaiting;
    }
    if (kind == requests::kTrim)
      return print(title + " has returned " + size_text(progress.bytes) + " to the kernel\n"), 0;
    if (progress.error != 0)
      return say(title + " has refused " + request + ": " + reason_for(progress.error, kind)), kFailed;
    const std::string value = text_of_setting(*target_.read(target_.record().settings), kind);
    return print(title + " has set " + std::string(setting_name(kind)) + "=" + for_terminal(value) + "\n"), 0;
  }

  Target target_;
  std::map<size_t, requests::Request> sent_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

// The value is tried on settings of our own, since an idle process would refuse it when nobody is left to hear.
void Orders::add_setting(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) stop(kWrongUsage, "--set takes NAME=VALUE, not '" + for_terminal(text) + "'");
  const std::string name(values::trim(text.substr(0, equals)));
  const std::string value(values::trim(text.substr(equals + 1)));
  const std::optional<size_t> setting = find_setting(name) ? find_setting(name) : find_setting("ARENA_" + name);
  if (!setting) stop(kWrongUsage, "there is no setting '" + for_terminal(name) + "'");

  const std::string proper_name(setting_name(*setting));
  requests::Request request;
  if (value.size() >= request.value.size()) {
    stop(kWrongUsage,
         "the value of " + proper_name + " is longer than " + std::to_string(request.value.size() - 1) + " bytes");
  }
  Settings trial;
  const Change change = reads_control_group(*setting, value) ? Change::kMade : change_setting(trial, *setting, value);
  if (change == Change::kTooLate) stop(kWrongUsage, proper_name + " can be set only at a process's start");
  if (change == Change::kWrongValue) {
    stop(kWrongUsage,
         proper_name + " takes " + std::string(setting_choices(*setting)) + ", not '" + for_terminal(value) + "'");
  }
  std::ranges::copy(value, request.value.begin());
  requests[*setting] = request;
}

// All get their requests first, so that the waits overlap.
int steer(const Process& root, Scope scope, const Orders& orders) {
  allow_many_files();
  std::list<Errand> errands;
  const std::vector<Omission> omissions =
      visit_each(root, scope, [&](const Process& process) { errands.emplace_back(process, orders); });
  int status = omissions.empty() ? 0 : kFailed;
  for (const auto& [id, failure] : omissions) say(describe(id, failure));
  for (Errand& errand : errands) {
    try {
      const int its = errand.await_answers();
      if (status != kFailed && its != 0) status = its;
    } catch (const Failure& failure) {
      say(describe(errand.id(), failure));
      status = kFailed;
    }
  }
  return status;
}

}  // namespace arena::outside

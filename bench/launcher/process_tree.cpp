#include "process_tree.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

namespace launcher {
namespace {

// The number after `label` in a file of /proc/PID, or 0 if the process has gone.
std::size_t read_field(pid_t process, const char* file, const std::string& label) {
  std::ifstream stream("/proc/" + std::to_string(process) + "/" + file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(label)) return std::stoull(line.substr(label.size()));
  }
  return 0;
}

std::size_t sum_of_kib_fields(const std::vector<pid_t>& processes, const char* file, const std::string& label) {
  std::size_t kib = 0;
  for (const pid_t process : processes) kib += read_field(process, file, label);
  return kib * 1024;
}

bool is_descendant(pid_t process) {
  while (process > 0) {
    process = static_cast<pid_t>(read_field(process, "status", "PPid:"));
    if (process == getpid()) return true;
  }
  return false;
}

}  // namespace

ProcessTree::ProcessTree() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void ProcessTree::refresh() {
  std::map<pid_t, bool> present;
  members_.clear();
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(static_cast<unsigned char>(name[0])) == 0) continue;
    const pid_t process = std::stoi(name);
    const auto known = is_member_.find(process);
    const bool member = known != is_member_.end() ? known->second : is_descendant(process);
    present.emplace(process, member);
    if (!member) continue;
    members_.push_back(process);
    std::error_code gone;
    const auto program = std::filesystem::read_symlink(entry.path() / "exe", gone);
    if (!gone) programs_.insert(program);
  }
  is_member_ = std::move(present);
}

std::size_t ProcessTree::resident_bytes() const { return sum_of_kib_fields(members_, "status", "VmRSS:"); }

std::size_t ProcessTree::proportional_bytes() const { return sum_of_kib_fields(members_, "smaps_rollup", "Pss:"); }

bool ProcessTree::any_left() {
  pid_t reaped = 0;
  do {
    reaped = waitpid(-1, nullptr, WNOHANG);
  } while (reaped > 0);
  return reaped == 0;
}

void ProcessTree::end_all() {
  while (any_left()) {
    is_member_.clear();  // nothing is killed on an old answer, since process ids are reused
    refresh();
    bool killed_any = members_.empty();
    for (const pid_t process : members_) killed_any |= kill(process, SIGKILL) == 0;
    if (!killed_any) return;  // what is left has changed its user
    usleep(1000);
  }
}

}  // namespace launcher

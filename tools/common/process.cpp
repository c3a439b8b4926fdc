#include "common/process.hpp"

#include <dirent.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>

#include "settings/values.hpp"

namespace arena::outside {
namespace {

std::string folder_of(pid_t id) { return "/proc/" + std::to_string(id); }

// Empty if its process has gone.
std::string read_file(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  std::array<char, 4 * kKiB> part;
  while (file != nullptr && std::ferror(file.get()) == 0) {
    if (std::feof(file.get()) != 0) return text;
    text.append(part.data(), std::fread(part.data(), 1, part.size(), file.get()));
  }
  if (errno != ENOENT && errno != ESRCH) fail_with_errno(path.c_str());
  return {};
}

// The entries that are numbers.
std::vector<pid_t> list_ids(const std::string& path) {
  std::vector<pid_t> ids;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  while (const dirent* entry = folder == nullptr ? nullptr : readdir(folder.get())) {
    if (const auto id = values::parse_count(entry->d_name)) ids.push_back(static_cast<pid_t>(*id));
  }
  return ids;
}

// Of a line such as "Threads: 4". The kernel escapes a line end in the process's name, so that cannot fake one.
std::optional<uint64_t> number_after(const std::string& text, const std::string& key) {
  const size_t line = text.find("\n" + key + ":");
  if (line == std::string::npos) return std::nullopt;
  return std::strtoull(text.c_str() + line + key.size() + 2, nullptr, 10);
}

// /proc/PID/stat. The name in it may hold anything, so it ends at the last parenthesis.
struct StatLine {
  std::string name;
  pid_t parent = 0;
  bool is_kernels = false;
  uint64_t start_time = 0;

  static std::optional<StatLine> of(pid_t id) {
    constexpr unsigned kKernelThread = 0x0020'0000;  // PF_KTHREAD
    const std::string text = read_file(folder_of(id) + "/stat");
    const size_t open = text.find('(');
    const size_t close = text.rfind(')');
    if (close == std::string::npos) return std::nullopt;
    StatLine line{text.substr(open + 1, close - open - 1)};
    unsigned flags = 0;
    std::sscanf(&text[close], ") %*c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64,
                &line.parent, &flags, &line.start_time);
    line.is_kernels = (flags & kKernelThread) != 0;
    return line;
  }
};

// For a thread that has ended, Linux leaves the line out and gVisor gives 0.
bool has_memory(const std::string& status) { return number_after(status, "VmSize").value_or(0) != 0; }

// Divides the resident bytes by what smaps says of each mapping. Without that file, all count as anonymous.
void divide_by_mappings(Footprint& footprint, std::string smaps, uint64_t resident) {
  std::array<char, 5> mode{};
  uint64_t mapping_kib = 0;
  char* rest = smaps.data();
  while (const char* line = strsep(&rest, "\n")) {
    uint64_t anonymous_kib = 0;
    std::sscanf(line, "%*[0-9a-f]-%*[0-9a-f] %4s", mode.data());
    std::sscanf(line, "Rss: %" SCNu64, &mapping_kib);
    if (std::sscanf(line, "Anonymous: %" SCNu64, &anonymous_kib) != 1) continue;
    footprint.anonymous += anonymous_kib * kKiB;
    (mode[3] == 's' ? footprint.shared : footprint.files) += subtract_or_zero(mapping_kib, anonymous_kib) * kKiB;
  }
  if (footprint.resident() == 0) footprint.anonymous = resident;
}

}  // namespace

void fail_with_errno(const char* call) {
  if (errno == EACCES || errno == EPERM) throw Failure{Cause::kNoPermission};
  if (errno == ENOENT || errno == ESRCH) throw Failure{Cause::kEnded};
  throw Failure{Cause::kSystem, std::string(call) + ": " + std::strerror(errno)};
}

Process::Process(pid_t id) {
  const std::string status = read_file(folder_of(id) + "/status");
  if (status.empty() && read_file("/proc/version").empty()) throw Failure{Cause::kSystem, "/proc is not mounted"};
  if (status.empty()) throw Failure{Cause::kNoProcess};
  id_ = static_cast<pid_t>(number_after(status, "Tgid").value_or(0));
  threads_ = number_after(status, "Threads").value_or(0);

  const std::optional<StatLine> line = StatLine::of(id_);
  if (!line) throw Failure{Cause::kEnded};
  if (line->is_kernels) throw Failure{Cause::kNoArena};
  name_ = line->name;
  start_time_ = line->start_time;

  thread_ = id_;
  if (is_unchanged()) return;
  for (const pid_t thread : list_ids(folder_of(id_) + "/task")) {
    thread_ = thread;
    if (is_unchanged()) return;
  }
  throw Failure{Cause::kEnded};
}

Process Process::again() const {
  try {
    if (Process now(id_); now == *this) return now;
  } catch (const Failure& failure) {
    if (failure.cause != Cause::kNoProcess) throw;
  }
  throw Failure{Cause::kEnded};
}

std::string Process::path_of(const char* file) const {
  return folder_of(id_) + "/task/" + std::to_string(thread_) + "/" + file;
}

bool Process::is_unchanged() const {
  const std::optional<StatLine> line = StatLine::of(id_);
  return line && line->start_time == start_time_ && has_memory(read_file(path_of("status")));
}

Footprint Process::footprint(Sharing sharing) const {
  const std::string status = read_file(path_of("status"));
  const std::string shares = sharing == Sharing::kDivided ? read_file(path_of("smaps_rollup")) : "";
  const auto bytes = [&](const char* key) { return number_after(status, key).value_or(0) * kKiB; };
  Footprint footprint{.swapped = bytes("VmSwap"), .peak = bytes("VmHWM"), .address_space = bytes("VmSize")};
  if (number_after(status, "RssAnon")) {
    footprint.anonymous = bytes("RssAnon");
    footprint.files = bytes("RssFile");
    footprint.shared = bytes("RssShmem");
  } else {  // gVisor, and Linux before 4.5
    divide_by_mappings(footprint, read_file(path_of("smaps")), bytes("VmRSS"));
  }
  footprint.files = number_after(shares, "Pss_File").value_or(footprint.files / kKiB) * kKiB;
  footprint.shared = number_after(shares, "Pss_Shmem").value_or(footprint.shared / kKiB) * kKiB;
  return footprint;
}

// The kernel escapes a line end in a file's name here too.
std::vector<Mapping> Process::mappings() const {
  std::vector<Mapping> mappings;
  std::string text = read_file(path_of("maps"));
  char* rest = text.data();
  while (const char* line = strsep(&rest, "\n")) {
    uintptr_t start = 0;
    uintptr_t end = 0;
    uint64_t offset = 0;
    uint64_t inode = 0;
    std::array<char, 5> mode{};
    std::array<char, 16> device{};
    int path_start = 0;
    std::sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %15s %" SCNu64 " %n", &start, &end, mode.data(),
                &offset, device.data(), &inode, &path_start);
    if (path_start == 0) continue;
    mappings.push_back({Range::between(start, end), device.data(), inode, line + path_start, offset, mode[2] == 'x',
                        mode[1] == 'w' && mode[3] == 'p'});
  }
  return mappings;
}

Seccomp Process::seccomp() const {
  const std::string threads = folder_of(id_) + "/task/";
  Seccomp mode = Seccomp::kNone;
  for (const pid_t thread : list_ids(threads)) {
    const uint64_t its = number_after(read_file(threads + std::to_string(thread) + "/status"), "Seccomp").value_or(0);
    if (its != 0 && mode != Seccomp::kStrict) mode = its == 1 ? Seccomp::kStrict : Seccomp::kFilter;
  }
  return mode;
}

// By a signal, or by a debugger.
bool Process::is_stopped() const {
  const std::string status = read_file(path_of("status"));
  return status.find("\nState:\tT") != std::string::npos || status.find("\nState:\tt") != std::string::npos;
}

std::vector<pid_t> descendants_of(pid_t id) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t other : list_ids("/proc")) {
    try {
      if (const auto line = StatLine::of(other); line && other != id) children[line->parent].push_back(other);
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): /proc may hide other users' processes
    }
  }
  std::vector<pid_t> found = children[id];
  for (size_t next = 0; next < found.size(); ++next) {
    const std::vector<pid_t>& more = children[found[next]];
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

}  // namespace arena::outside

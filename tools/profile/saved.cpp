// Saved profiles. A process's dumps each hold its whole heap, and a forked child's holds what it inherited, so no two
// files are ever added up.
#include <algorithm>
#include <charconv>
#include <map>

#include "blame.hpp"
#include "common/text.hpp"
#include "pprof_file.hpp"
#include "sources.hpp"

namespace arena::outside {
namespace {

// For a file from before profiles named their process. The library calls it STEM.PID or STEM.PID.N; under another name,
// the place of the program's code tells most processes apart.
void guess_process(Profile& of, std::string path) {
  static const Pattern numbered(R"(\.[0-9]+\.[0-9]+$)");
  static const Pattern own(R"(\.[0-9]+$)");
  if (numbered.is_in(path)) path.erase(path.rfind('.'));
  if (own.is_in(path)) {
    std::from_chars(&path[path.rfind('.') + 1], &path[path.size()], of.process_id.emplace());
    of.identity = "named " + path;
  } else {
    of.identity = "loaded at " + (of.modules.empty() ? path : std::to_string(of.modules[0].range.start));
  }
}

std::vector<uintptr_t> addresses_of(const Profile& of, const Stack& stack) {
  std::vector<uintptr_t> addresses;
  addresses.reserve(stack.locations.size());
  for (const uint32_t location : stack.locations) addresses.push_back(of.locations[location].address);
  return addresses;
}

// The first and the last of one process's.
class Dumps {
 public:
  void add(Profile dump) {
    ++count_;
    if (count_ == 1 || dump.time < first_time_) {
      first_time_ = dump.time;
      first_source_ = dump.source;
      first_live_bytes_.clear();
      for (const Stack& stack : dump.stacks)
        first_live_bytes_[addresses_of(dump, stack)] += stack.values[profile::kLiveBytes];
    }
    if (count_ == 1 || dump.time > last_.time) last_ = std::move(dump);
  }

  // A stack may be in a profile twice, and then its earlier bytes count for the first.
  Profile take_last() {
    if (count_ > 1) last_.source += ", the latest of its " + std::to_string(count_) + " files";
    if (last_.time == first_time_) return std::move(last_);
    for (Stack& stack : last_.stacks)
      stack.earlier_live_bytes = std::exchange(first_live_bytes_[addresses_of(last_, stack)], 0);
    const std::chrono::duration<double, std::nano> age(last_.time - first_time_);
    last_.growth = "over the " + seconds_text(age) + " since " + first_source_;
    return std::move(last_);
  }

 private:
  size_t count_ = 0;
  uint64_t first_time_ = 0;
  std::string first_source_;
  std::map<std::vector<uintptr_t>, uint64_t> first_live_bytes_;
  Profile last_;
};

}  // namespace

Outcome read_saved_profiles(const std::vector<std::string>& paths) {
  std::map<std::string, Dumps> processes;
  for (const std::string& path : paths) {
    Profile dump = read_pprof(path);
    dump.source = for_terminal(path);
    if (dump.identity.empty()) guess_process(dump, path);
    Dumps& dumps = processes[dump.identity];
    dumps.add(std::move(dump));
  }
  Outcome outcome;
  for (auto& [identity, dumps] : processes) {
    Profile& last = outcome.profiles.emplace_back(dumps.take_last());
    last.source = "from " + last.source;
  }
  return outcome;
}

}  // namespace arena::outside

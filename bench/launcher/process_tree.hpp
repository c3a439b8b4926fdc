// The launcher's descendants. It is their subreaper, so that none escapes by outliving its parent.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace launcher {

class ProcessTree {
 public:
  ProcessTree();

  // Finds the processes that began or ended since the last call.
  void refresh();

  [[nodiscard]] std::size_t size() const { return members_.size(); }

  // The executables that refresh() has seen them run.
  [[nodiscard]] const std::set<std::string>& programs() const { return programs_; }

  // Cheap, but counts a shared page once for each process that maps it.
  [[nodiscard]] std::size_t resident_bytes() const;

  // Counts each page once, but walks every page table.
  [[nodiscard]] std::size_t proportional_bytes() const;

  // Reaps those that have ended, and says whether any is left.
  static bool any_left();

  // Kills and reaps them all, which adds their use of resources to RUSAGE_CHILDREN.
  void end_all();

 private:
  std::map<pid_t, bool> is_member_;  // for every process on the machine, so that each is looked up only once
  std::vector<pid_t> members_;
  std::set<std::string> programs_;
};

}  // namespace launcher

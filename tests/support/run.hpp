// Running a program, or the current test, in a process of its own.
#pragma once

#include <sys/types.h>

#include <functional>
#include <ostream>
#include <string>
#include <vector>

namespace support {

using Strings = std::vector<std::string>;

struct Outcome {
  int status = 0;  // as a shell gives it: 128 + N for signal N
  std::string out;
  std::string err;

  bool operator==(const Outcome&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// The outcome of a program that printed `out`, complained of nothing and exited with 0.
inline Outcome success(const std::string& out = "") { return {0, out, ""}; }

// Waits for a child and gives its status as a shell would.
int wait_for(pid_t child);

// Runs `work` in a forked child, whose status is 0 if `work` returned true. An alarm ends a deadlocked child.
pid_t start_child(const std::function<bool()>& work);
inline int in_child(const std::function<bool()>& work) { return wait_for(start_child(work)); }

// Runs `command` with the NAME=VALUE `settings` added to the environment. One that hangs is killed after 4 minutes.
Outcome run(const Strings& command, const Strings& settings = {});

// True in the fresh process. Anywhere else it runs the current test again in one, and fails if that fails.
bool enter_fresh_process(const Strings& settings);

}  // namespace support

// Runs the rest of the test in a new process, which has one thread, an unused heap and the given settings.
#define IN_FRESH_PROCESS(...) \
  if (!::support::enter_fresh_process({__VA_ARGS__})) return

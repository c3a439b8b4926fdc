#include "common/command_line.hpp"

#include <getopt.h>
#include <sys/resource.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "common/memory.hpp"
#include "common/text.hpp"
#include "settings/values.hpp"

namespace arena::outside {

void say(const std::string& message) { std::fprintf(stderr, "%s: %s\n", kToolName, message.c_str()); }

void stop(int status, const std::string& message) {
  say(message + (status == kWrongUsage ? " (see --help)" : ""));
  std::exit(status);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    stop(kFailed, std::string("cannot write: ") + std::strerror(errno));
  }
}

uint64_t parse_positive(const char* text, const char* what) {
  const uint64_t number = values::parse_count(text).value_or(0);
  if (number == 0 || number > INT_MAX) stop(kWrongUsage, "'" + for_terminal(text) + "' is not " + what);
  return number;
}

// A bare number is seconds, as for watch and sleep.
std::chrono::milliseconds parse_time(const std::string& text, const char* what) {
  constexpr uint64_t kLongest = 24 * 60 * 60 * 1000;
  const bool is_bare = values::trim(text).find_first_not_of("0123456789.") == std::string::npos;
  const uint64_t length =
      values::parse_duration((text.starts_with('.') ? "0" : "") + text + (is_bare ? "s" : "")).value_or(0);
  if (length == 0 || length > kLongest) {
    stop(kWrongUsage, "'" + for_terminal(text) + "' is not " + what + " from 1ms to 24h, such as 5, 500ms or 2min");
  }
  return std::chrono::milliseconds(length);
}

// getopt stays at a word of short options until the last of them.
void end_at_option(int code, char** argv, const char* usage) {
  if (code == 'h' || code == 'v') {
    print(code == 'h' ? usage : std::string(kToolName) + " " ARENA_VERSION_TEXT "\n");
    std::exit(0);
  }
  const std::string last_word = argv[optind - 1];
  if (code == ':') stop(kWrongUsage, for_terminal(last_word) + " needs a value");
  const bool is_long = optopt == 0 || last_word.starts_with("--");
  stop(kWrongUsage,
       "unknown option '" + for_terminal(is_long ? last_word : std::string{'-', static_cast<char>(optopt)}) + "'");
}

std::string title_of(const Process& process) {
  return "process " + std::to_string(process.id()) + " (" + for_terminal(process.name()) + ")";
}

std::string describe(pid_t id, const Failure& failure) {
  const std::string process = "process " + std::to_string(id);
  switch (failure.cause) {
    case Cause::kNoProcess:
      return "no such process: " + std::to_string(id);
    case Cause::kEnded:
      return process + " has ended";
    case Cause::kOtherProgram:
      return process + " has started another program";
    case Cause::kConfined:
      return process + " has a seccomp filter, which may kill it for " + failure.detail +
             "; give --force if it does not";
    case Cause::kNoPermission:
      return "no permission to read " + process + ": that takes the right to trace it, as root has";
    case Cause::kNoArena:
      return process + " does not use arena" + (failure.detail.empty() ? "" : ": " + failure.detail);
    case Cause::kOtherVersion:
      return process + " uses another version of arena (" + failure.detail + "); this reads " ARENA_VERSION_TEXT;
    case Cause::kDamaged:
      return "the heap of " + process + " is damaged: " + failure.detail;
    case Cause::kTooLarge:
      return "the heap of " + process + " is damaged, or too large: the limits are " +
             std::to_string(Memory::kMostTiB) + " TiB and " + std::to_string(Memory::kMostSeconds) + " s";
    case Cause::kSystem:
      break;
  }
  return "cannot read " + process + ": " + failure.detail;
}

void allow_many_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace arena::outside

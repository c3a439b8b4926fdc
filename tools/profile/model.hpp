// One process's heap profile, whether it was read from the process or from a file.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/range.hpp"
#include "common/file.hpp"
#include "profile/format.hpp"

namespace arena::outside {

// Thrown. The message is one line, and safe to print.
struct Problem {
  std::string message;
};

// A text that lasts as long as the tool. Equal ones are the same one, so its address will do as a key.
using Text = const std::string*;
Text text_of(std::string_view bytes);

// A call in a function, which may have been inlined.
struct Frame {
  Text symbol;  // as the linker knows the function; any bytes
  Text file;    // any bytes, and empty if it is not known
  uint64_t line = 0;
};

// A file's executable mapping.
struct Module {
  Range range;
  uint64_t file_offset = 0;
  Text path;  // any bytes
  Text build_id;

  // The very file that a running process had mapped, and the root of that process's file system.
  std::shared_ptr<const File> file{};
  std::string root{};
};

struct Location {
  uintptr_t address = 0;  // inside the call
  std::optional<size_t> module{};
  std::vector<Frame> frames{};  // the innermost first; none if the function is not known
};

struct Stack {
  std::vector<uint32_t> locations;  // the innermost first
  std::array<uint64_t, profile::kValueCount> values{};
  uint64_t earlier_live_bytes = 0;
};

struct Profile {
  // Sums of values stay below this, so that no arithmetic on them overflows.
  static constexpr uint64_t kMostBytes = uint64_t{1} << 60;

  // The limits on what is read, from a file or a process.
  static constexpr size_t kMostStacks = 1'000'000;
  static constexpr size_t kMostFramesInAll = 16'000'000;

  std::string identity;  // equal for the profiles of one process
  std::optional<uint64_t> process_id;
  std::string process_name;  // any bytes
  uint64_t time = 0;         // in nanoseconds since 1970
  uint64_t rate = 0;
  std::vector<Module> modules;
  std::vector<Location> locations;
  std::vector<Stack> stacks;

  // Safe to print.
  std::string source;  // such as "sampled for 30.0 s"
  std::string growth;  // such as "over the last 15.0 s"; empty if the stacks have no earlier figures
  std::vector<std::string> notes;

  [[nodiscard]] uint64_t total(profile::Value value) const;
};

std::string_view last_part_of(std::string_view path);

// Such as "1.5 s".
std::string seconds_text(std::chrono::duration<double> time);

}  // namespace arena::outside

#include "settings/cgroup.hpp"

#include "base/bits.hpp"
#include "base/output.hpp"
#include "os/keep_errno.hpp"
#include "os/lines.hpp"
#include "os/scratch.hpp"
#include "settings/values.hpp"

namespace arena::cgroup {
namespace {

using os::take_field;
using std::string_view;

// Version 1 writes "no limit" as a number just under 2 to the 63.
constexpr uint64_t kNoLimit = bit(62);

enum class Version : uint8_t { kOne, kTwo };

struct Rooms {
  os::Lines::Room groups, mounts, limits;
  std::array<char, 3 * PATH_MAX> directory, path;
};

bool lists_memory(string_view controllers) {
  while (!controllers.empty()) {
    if (take_field(controllers, ',') == "memory") return true;
  }
  return false;
}

// mountinfo writes a space, a tab, a line end or a backslash as a backslash and three octal digits.
char take_character(string_view& field) {
  const bool is_escaped = field.size() >= 4 && field[0] == '\\';
  const int character = is_escaped ? (field[1] - '0') * 64 + (field[2] - '0') * 8 + (field[3] - '0') : field[0];
  field.remove_prefix(is_escaped ? 4 : 1);
  return static_cast<char>(character);
}

// A container often has only its own group mounted. This is the way down to `group` from `top`, the mounted one.
std::optional<string_view> way_down(string_view top, string_view group) {
  if (top == "/") top = {};
  for (; !top.empty(); group.remove_prefix(1)) {
    if (!group.starts_with(take_character(top))) return std::nullopt;
  }
  const bool is_below = group.empty() || (group.starts_with('/') && group != "/.." && !group.starts_with("/../"));
  return is_below ? std::optional(group) : std::nullopt;
}

class Search {
 public:
  Search(string_view root, Rooms& rooms) : root_(root), rooms_(rooms) {}

  // A line is "number:controllers:group". Version 2 has the number 0.
  std::optional<uint64_t> run() {
    os::Lines groups(path_of(root_, "/proc/thread-self/cgroup"), rooms_.groups);
    while (std::optional<string_view> line = groups.next()) {
      const Version version = take_field(*line, ':') == "0" ? Version::kTwo : Version::kOne;
      if (lists_memory(take_field(*line, ':')) || version == Version::kTwo) look_in_mounts(version, *line);
    }
    return is_found_ ? std::optional(lowest_ == kNoLimit ? 0 : lowest_) : std::nullopt;
  }

 private:
  const char* path_of(string_view directory, string_view name) {
    Output path({rooms_.path.data(), rooms_.path.size() - 1});
    rooms_.path[(path << directory << name).held().size()] = '\0';
    return rooms_.path.data();
  }

  // A line is "id parent device top place options [tags] - type source options".
  void look_in_mounts(Version version, string_view group) {
    os::Lines mounts(path_of(root_, "/proc/thread-self/mountinfo"), rooms_.mounts);
    while (std::optional<string_view> line = mounts.next()) {
      for (int skipped = 0; skipped < 3; ++skipped) take_field(*line);
      const std::optional<string_view> way = way_down(take_field(*line), group);
      const string_view place = take_field(*line);
      while (!line->empty() && take_field(*line) != "-") continue;
      const string_view type = take_field(*line);
      take_field(*line);
      const bool has_limits = version == Version::kTwo ? type == "cgroup2" : type == "cgroup" && lists_memory(*line);
      if (has_limits && way) walk_down(version, place, *way);
    }
  }

  void walk_down(Version version, string_view place, string_view way) {
    is_found_ = true;
    Output directory(rooms_.directory);
    directory << root_;
    while (!place.empty()) {
      const char character = take_character(place);
      directory << string_view(&character, 1);
    }
    do {
      directory << take_field(way, '/') << "/";
      if (version == Version::kTwo) {
        read_limit(directory.held(), "memory.max");
        read_limit(directory.held(), "memory.high");
      } else {
        read_limit(directory.held(), "memory.limit_in_bytes");
        read_limit(directory.held(), "memory.stat", "hierarchical_memory_limit");  // it knows the unmounted ancestors
      }
    } while (!way.empty());
  }

  // Version 2 writes "no limit" as "max".
  void read_limit(string_view directory, string_view name, string_view key = {}) {
    os::Lines lines(path_of(directory, name), rooms_.limits);
    while (std::optional<string_view> line = lines.next()) {
      if (!key.empty() && take_field(*line) != key) continue;
      lowest_ = std::min(lowest_, values::parse_count(*line).value_or(kNoLimit));
    }
  }

  string_view root_;
  Rooms& rooms_;
  uint64_t lowest_ = kNoLimit;
  bool is_found_ = false;
};

}  // namespace

std::optional<uint64_t> memory_limit(string_view root) {
  const os::KeepErrno keep;
  const os::Scratch<Rooms> rooms;
  return rooms ? Search(root, *rooms).run() : std::nullopt;
}

}  // namespace arena::cgroup

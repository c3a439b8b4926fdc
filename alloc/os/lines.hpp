// The lines of a text file, such as those under /proc. Safe in a signal handler.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <string_view>

#include "os/files.hpp"

namespace arena::os {

class Lines {
 public:
  // Too large for a small stack, so the caller provides it. A longer line is cut.
  struct Room {
    std::array<char, PATH_MAX + 128> line;
    std::array<char, PATH_MAX> input;
  };

  Lines(const char* path, Room& room) : file_(open_to_read(path)), room_(room) {}
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  ~Lines() {
    if (file_ >= 0) close_file(file_);
  }

  // It is followed by a zero byte, and lasts until the next call. A file that cannot be read has none.
  [[gnu::noinline]] std::optional<std::string_view> next() {
    size_t length = 0;
    for (;;) {
      if (unread_.empty() && file_ >= 0) {
        unread_ = {room_.input.data(), read_some(file_, room_.input.data(), room_.input.size())};
      }
      if (unread_.empty() && length == 0) return std::nullopt;
      if (unread_.empty()) break;
      const char character = unread_.front();
      unread_.remove_prefix(1);
      if (character == '\n') break;
      if (length < room_.line.size() - 1) room_.line[length++] = character;
    }
    room_.line[length] = '\0';
    return std::string_view{room_.line.data(), length};
  }

 private:
  int file_;
  Room& room_;
  std::string_view unread_;
};

// Takes the text up to `separator`, and any spaces after it, off the front of `line`.
inline std::string_view take_field(std::string_view& line, char separator = ' ') {
  size_t length = 0;
  while (length < line.size() && line[length] != separator) ++length;
  const std::string_view field{line.data(), length};
  line.remove_prefix(std::min(length + 1, line.size()));
  while (line.starts_with(' ')) line.remove_prefix(1);
  return field;
}

}  // namespace arena::os

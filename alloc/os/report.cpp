#include "os/report.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "os/keep_errno.hpp"

namespace arena {
namespace {

class Line {
 public:
  Line() { add("arena: "); }

  // Control characters in a user's text must not break the line or steer the terminal.
  void add(std::string_view part) {
    for (const char character : part) {
      if (length_ < text_.size() - 1) text_[length_++] = static_cast<unsigned char>(character) < ' ' ? '?' : character;
    }
  }

  // Not write(), which is a cancellation point.
  void send() {
    const os::KeepErrno keep;
    text_[length_++] = '\n';
    syscall(SYS_write, STDERR_FILENO, text_.data(), length_);
  }

 private:
  std::array<char, 512> text_{};
  size_t length_ = 0;
};

}  // namespace

void warn(std::initializer_list<std::string_view> parts) {
  Line line;
  for (const std::string_view part : parts) line.add(part);
  line.send();
}

void stop(std::string_view what, uintptr_t address, std::string_view hint) {
  std::array<char, 2 * sizeof address> digits{};
  size_t first = digits.size();
  do {
    digits[--first] = "0123456789abcdef"[address % 16];
    address /= 16;
  } while (address != 0);
  warn({what, ": 0x", {&digits[first], digits.size() - first}, hint});
  abort();
}

void stop_foreign_pointer(uintptr_t address) {
  stop("free of a pointer that is not ours", address,
       " (never allocated, or already freed; a program that calls jemalloc or tcmalloc by their own names needs "
       "libarena-compat.so)");
}

void stop_double_free(uintptr_t address) { stop("double free", address); }

void stop_interior_pointer(uintptr_t address) { stop("free of a block's interior", address); }

}  // namespace arena

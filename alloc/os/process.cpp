#include "os/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <utility>

#include "os/files.hpp"
#include "os/keep_errno.hpp"

#ifdef __GLIBC__
extern "C" int __cxa_thread_atexit_impl(void (*destructor)(void*), void* argument, void* address_in_library);
#endif

namespace arena::os {
namespace {

constinit long kept_error = -1;

[[maybe_unused]] void copy_standard_error(void* /*unused*/) {
  const KeepErrno keep;
  kept_error = syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

// Far from the numbers that programs and scripts choose, and under the usual limit of 1024.
constexpr int kLeastHeldDescriptor = 500;

constinit int held_error = -1;
constinit struct stat held_file {};

// The program may have closed the descriptor and used its number again.
bool still_holds_error() {
  struct stat file {};
  return held_error >= 0 && syscall(SYS_fstat, held_error, &file) == 0 && file.st_dev == held_file.st_dev &&
         file.st_ino == held_file.st_ino;
}

// In the child of a fork, which may be a daemon: whoever reads the pipe waits for it to close its end.
void release_held_error() {
  const KeepErrno keep;
  if (still_holds_error()) syscall(SYS_close, held_error);
  held_error = -1;
}

size_t number_in(std::string_view text) {
  size_t number = 0;
  for (const char digit : text) {
    if (digit >= '0' && digit <= '9') number = number * 10 + static_cast<size_t>(digit - '0');
  }
  return number;
}

// Gives `visit` the start of each line. False if the file cannot be opened. Lines can be of any length, and the stack
// may be too small for os::Lines.
template <typename Visit>
bool for_each_line_start(const char* path, Visit visit) {
  const int file = open_to_read(path);
  if (file < 0) return false;
  std::array<char, 512> input;
  std::array<char, 40> line;
  size_t length = 0;
  while (const size_t count = read_some(file, input.data(), input.size())) {
    for (const char character : std::string_view{input.data(), count}) {
      if (character == '\n') {
        visit(std::string_view{line.data(), std::exchange(length, 0)});
      } else if (length < line.size()) {
        line[length++] = character;
      }
    }
  }
  close_file(file);
  return true;
}

}  // namespace

uint64_t process_id() { return static_cast<uint64_t>(syscall(SYS_getpid)); }

ResidentBytes resident_bytes() {
  const KeepErrno keep;
  ResidentBytes bytes;
  size_t whole = SIZE_MAX;
  const bool has_proc = for_each_line_start("/proc/thread-self/status", [&](std::string_view line) {
    if (line.starts_with("RssAnon:")) bytes.anonymous = number_in(line) * kKiB;
    if (line.starts_with("VmRSS:")) whole = number_in(line) * kKiB;
    if (line.starts_with("VmHWM:")) bytes.peak = number_in(line) * kKiB;
  });
  if (!has_proc) {  // getrusage is second best: its peak may be that of the program before an exec
    rusage usage{};
    if (getrusage(RUSAGE_SELF, &usage) == 0) bytes.peak = static_cast<size_t>(usage.ru_maxrss) * kKiB;
  } else if (bytes.anonymous == SIZE_MAX) {  // gVisor, and Linux before 4.5, give it only for each mapping
    size_t sum = 0;
    for_each_line_start("/proc/thread-self/smaps", [&](std::string_view line) {
      if (line.starts_with("Anonymous:")) sum += number_in(line) * kKiB;
    });
    bytes.anonymous = sum != 0 ? sum : whole;
  }
  return bytes;
}

uint64_t nanoseconds_now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

void nap() {
  const KeepErrno keep;
  const timespec time{0, 50'000};
  syscall(SYS_nanosleep, &time, nullptr);
}

bool catch_signal(int signal, void (*handler)(int)) {
  const KeepErrno keep;
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  return sigaction(signal, &action, nullptr) == 0;
}

// exit() runs the destructors of its thread's variables before any atexit handler.
void keep_standard_error() {
#ifdef __GLIBC__
  __cxa_thread_atexit_impl(copy_standard_error, nullptr, &kept_error);
#endif
}

void hold_standard_error() {
  const KeepErrno keep;
  if (syscall(SYS_fstat, STDERR_FILENO, &held_file) != 0 || pthread_atfork(nullptr, nullptr, release_held_error) != 0)
    return;
  held_error = static_cast<int>(syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, kLeastHeldDescriptor));
}

void restore_standard_error() {
  const KeepErrno keep;
  if (kept_error < 0 && still_holds_error()) kept_error = held_error;
  if (kept_error < 0 || syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) >= 0) return;
  syscall(SYS_dup3, kept_error, STDERR_FILENO, O_CLOEXEC);
}

}  // namespace arena::os

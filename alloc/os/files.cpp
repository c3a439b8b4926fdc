#include "os/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>

#include "os/counters.hpp"
#include "os/keep_errno.hpp"

namespace arena::os {
namespace {

// The kernel's own set of signals, which is smaller than libc's.
using Signals = uint64_t;

constexpr Signals only(int signal) { return bit(static_cast<size_t>(signal - 1)); }

int open_file(const char* path, int flags, unsigned permissions = 0666) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, permissions));
}

void discard_pending(int signal) {
  const KeepErrno keep;
  const Signals signals = only(signal);
  const timespec no_wait{};
  syscall(SYS_rt_sigtimedwait, &signals, nullptr, &no_wait, sizeof signals);
}

}  // namespace

int open_to_read(const char* path) { return open_file(path, O_RDONLY); }

int open_to_write(const char* path) { return open_file(path, O_WRONLY | O_CREAT | O_TRUNC); }

int create_file(const char* path, unsigned permissions) {
  remove_file(path);
  return open_file(path, O_WRONLY | O_CREAT | O_EXCL, permissions);
}

std::optional<unsigned> permissions_if_replaceable(const char* path) {
  struct stat status {};
  if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  const bool is_replaceable = S_ISREG(status.st_mode) && status.st_size != 0 && (status.st_mode & S_IWUSR) != 0;
  return is_replaceable ? std::optional(status.st_mode & 0777) : std::nullopt;
}

size_t read_some(int file, char* buffer, size_t bytes) {
  const long got = syscall(SYS_read, file, buffer, bytes);
  return got < 0 ? 0 : static_cast<size_t>(got);
}

bool write_all(int file, std::string_view bytes) {
  const Signals fatal = only(SIGPIPE) | only(SIGXFSZ);
  Signals before = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &fatal, &before, sizeof before);
  while (!bytes.empty()) {
    const long written = syscall(SYS_write, file, bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (written == 0 || errno != EINTR) {
      break;
    }
  }
  if (!bytes.empty() && (errno == EPIPE || errno == EFBIG)) discard_pending(errno == EPIPE ? SIGPIPE : SIGXFSZ);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof before);
  return bytes.empty();
}

bool close_file(int file) { return syscall(SYS_close, file) == 0; }

bool rename_file(const char* from, const char* to) { return syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to) == 0; }

bool link_file(const char* from, const char* to) { return linkat(AT_FDCWD, from, AT_FDCWD, to, 0) == 0; }

void remove_file(const char* path) {
  const KeepErrno keep;
  syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

Range map_file(const char* path) {
  const int file = open_to_read(path);
  if (file < 0) return {};
  const auto bytes = static_cast<size_t>(syscall(SYS_lseek, file, 0L, SEEK_END));
  count(Event::kMmap);
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close_file(file);
  return start == MAP_FAILED ? Range{} : Range{address_of(start), bytes};
}

// The kernel counts the final zero, and gives no absolute path for a directory outside the process's root.
size_t working_directory(char* buffer, size_t bytes) {
  const long length = syscall(SYS_getcwd, buffer, bytes);
  return length > 0 && buffer[0] == '/' ? static_cast<size_t>(length - 1) : 0;
}

// strerror() may load a translation, which takes locks and allocates.
std::string_view describe(int error) {
  switch (error) {
    case ENOENT:
      return "no such directory";
    case ENOTDIR:
      return "not a directory";
    case EISDIR:
      return "is a directory";
    case EACCES:
    case EPERM:
      return "permission denied";
    case EROFS:
      return "read-only file system";
    case ENOSPC:
    case EDQUOT:
      return "no space left";
    case EFBIG:
      return "file too large";
    case ENAMETOOLONG:
      return "name too long";
    case EMFILE:
    case ENFILE:
      return "too many open files";
    case ENOMEM:
      return "out of memory";
    default:
      return {};
  }
}

}  // namespace arena::os

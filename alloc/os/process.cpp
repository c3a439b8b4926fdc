#include "os/process.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "os/keep_errno.hpp"

#ifdef __GLIBC__
extern "C" int __cxa_thread_atexit_impl(void (*destructor)(void*), void* argument, void* address_in_library);
#endif

namespace arena::os {
namespace {

constinit long kept_error = -1;

// A copy that was made any sooner would hold a pipe open for a daemon that has closed it.
[[maybe_unused]] void copy_standard_error(void* /*unused*/) {
  const KeepErrno keep;
  kept_error = syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

}  // namespace

uint64_t process_id() { return static_cast<uint64_t>(syscall(SYS_getpid)); }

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

void restore_standard_error() {
  const KeepErrno keep;
  if (kept_error < 0 || syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) >= 0) return;
  syscall(SYS_dup3, kept_error, STDERR_FILENO, O_CLOEXEC);
}

}  // namespace arena::os

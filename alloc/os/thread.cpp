#include "os/thread.hpp"

#include <csignal>

#include "base/bits.hpp"
#include "os/keep_errno.hpp"

// Weak, because only glibc has them.
extern "C" {
[[gnu::weak]] extern char __libc_single_threaded;
[[gnu::weak]] void _IO_list_lock();
[[gnu::weak]] void _IO_list_unlock();
[[gnu::weak]] void _IO_list_resetlock();
}

namespace arena::os {
namespace {

// The thread needs little, but glibc carves the program's thread-local variables out of the same stack.
constexpr size_t kStackBytes = kMiB;

constinit pthread_key_t exit_key{};

void call_if_present(void (*function)()) {
  if (function != nullptr) function();
}

}  // namespace

bool install(const Hooks& hooks) {
  const KeepErrno keep;
  return pthread_atfork(hooks.before_fork, hooks.after_fork_in_parent, hooks.after_fork_in_child) == 0 &&
         pthread_key_create(&exit_key, hooks.thread_exit) == 0;
}

bool watch_thread_exit() {
  const KeepErrno keep;
  return pthread_setspecific(exit_key, &exit_key) == 0;  // any value but null
}

bool start_thread(pthread_t& thread, void* (*run)(void*)) {
  const KeepErrno keep;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);

  // A new thread inherits the mask, so no signal can reach it even at its start.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = pthread_create(&thread, &attributes, run, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

void join_thread(pthread_t thread) {
  const KeepErrno keep;
  int cancel_state = 0;  // joining is a cancellation point, and malloc must not be one
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
}

void name_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

bool is_only_thread() { return &__libc_single_threaded != nullptr && __libc_single_threaded != 0; }

void lock_streams() { call_if_present(_IO_list_lock); }
void unlock_streams_in_parent() { call_if_present(_IO_list_unlock); }
void unlock_streams_in_child() { call_if_present(_IO_list_resetlock); }

}  // namespace arena::os

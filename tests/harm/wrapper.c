/* Another library that wraps functions of libc, as profilers, sanitizers and fakeroot do. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>
#include <unistd.h>

atomic_int threads_seen_by_wrapper;
int signal_at_second_thread;
int wrapper_uses_thrd_create;

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) {
  __typeof__(&pthread_create) next = dlsym(RTLD_NEXT, "pthread_create");
  if (++threads_seen_by_wrapper == 2 && signal_at_second_thread != 0) raise(signal_at_second_thread);
  if (wrapper_uses_thrd_create) return thrd_create(thread, (thrd_start_t)(void*)run, argument);
  return next(thread, attributes, run, argument);
}

int setegid(gid_t group) { return setresgid(-1, group, -1); }

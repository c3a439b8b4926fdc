/* Another library that wraps pthread_create, as profilers and sanitizers do. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

atomic_int threads_seen_by_wrapper;
int signal_at_second_thread;

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) {
  __typeof__(&pthread_create) next = dlsym(RTLD_NEXT, "pthread_create");
  if (++threads_seen_by_wrapper == 2 && signal_at_second_thread != 0) raise(signal_at_second_thread);
  return next(thread, attributes, run, argument);
}

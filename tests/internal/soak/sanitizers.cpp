// What the soak needs in order to run under a sanitizer.
#include <pthread.h>

#include <cerrno>
#include <climits>

extern "C" {

// The child of a fork has the threads' records and not the threads, which at its exit looks like a leak.
const char* __tsan_default_options() { return "halt_on_error=1 report_thread_leaks=0"; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }

// A sanitizer forgets a thread in the last round of its destructors. The allocator asks for each round by this call,
// and ends the thread's cache in the one before if it is refused.
int __real_pthread_setspecific(pthread_key_t key, const void* value);
int __wrap_pthread_setspecific(pthread_key_t key, const void* value) {
  static thread_local int rounds = 0;
  return ++rounds == PTHREAD_DESTRUCTOR_ITERATIONS ? ENOMEM : __real_pthread_setspecific(key, value);
}

}  // extern "C"

/* A library that has functions of its own under libc's names, as portable code does. */
#include <pthread.h>
#include <stddef.h>

/* As in tinycthread, where success is 1. */
int thrd_create(pthread_t* thread, int (*run)(void*), void* argument) {
  return pthread_create(thread, NULL, (void* (*)(void*))(void*)run, argument) == 0;
}

static int ignore_cores(int thread, size_t bytes, const void* cores) {
  return (void)thread, (void)bytes, (void)cores, 0;
}
__attribute__((used)) static __typeof__(&ignore_cores) choose(void) { return ignore_cores; }
__typeof__(ignore_cores) own_sched_setaffinity __asm__("sched_setaffinity") __attribute__((ifunc("choose")));

/* C does not reserve this name. */
double nice(double value) { return (double)(long)value; }

// What the cliffs share. Each prints its figures, with commas between them and a unit after each. Lower is better.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MiB (1L << 20)
#define COUNT(array) ((long)(sizeof(array) / sizeof *(array)))

static inline void require(int holds, const char* need) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", program_invocation_name, need);
  exit(2);
}

static inline long argument(int argc, char** argv, int index, long otherwise) {
  if (argc <= index) return otherwise;
  char* end = NULL;
  const long value = strtol(argv[index], &end, 10);
  if (value >= 0 && end != argv[index] && *end == '\0') return value;
  fprintf(stderr, "%s: '%s' is not a whole number\n", argv[0], argv[index]);
  exit(2);
}

static inline double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
static inline double wall_seconds(void) { return seconds_on(CLOCK_MONOTONIC); }
static inline double processor_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }
static inline double process_seconds(void) { return seconds_on(CLOCK_PROCESS_CPUTIME_ID); }  // of all threads

// Repeats `round` for half a second of processor time, the first rounds included. That clock is a system call.
static inline double seconds_each(void (*round)(void)) {
  const double began = processor_seconds();
  long rounds = 0;
  for (; processor_seconds() < began + 0.5; rounds += 1 + rounds / 8) {
    for (long i = 0; i <= rounds / 8; i++) round();
  }
  return (processor_seconds() - began) / (double)rounds;
}

// It reads into the stack, because stdio would allocate.
static inline long status_mib(const char* field) {
  char text[4096] = "";
  const int file = open("/proc/thread-self/status", O_RDONLY);
  if (read(file, text, sizeof text - 1) < 0) abort();
  close(file);
  return atol(strstr(text, field) + strlen(field)) / 1024;
}
static inline long resident_mib(void) { return status_mib("VmRSS:"); }
static inline long peak_mib(void) { return status_mib("VmHWM:"); }

// Marsaglia's xorshift. Every thread draws the same sequence.
static inline long random_below(long limit) {
  static __thread uint64_t state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return (long)(state % (uint64_t)limit);
}

// For a loop in which a division would cost as much as the allocator. `limit` is below 2^31.
static inline long quick_random_below(long limit) { return random_below(1L << 32) * limit >> 32; }

// Puts this thread out of step with the others.
static inline void skip_random(long count) {
  for (long i = 0; i < count; i++) random_below(2);
}

static inline void* touch(void* block, long bytes) {
  for (long at = 0; at < bytes; at += 4096) ((volatile char*)block)[at] = 1;
  return block;
}
static inline void* allocate_touched(long bytes) { return touch(malloc(bytes), bytes); }

static inline pthread_t start_thread(void* (*body)(void*), void* value) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, value)) abort();
  return thread;
}

static inline void* allocate_and_sleep(void* unused) {
  free(malloc(1));
  for (;;) pause();
  return unused;
}

// Makes the program a threaded one in the allocator's eyes.
static inline void start_a_sleeper(void) {
  free(malloc(1));
  start_thread(allocate_and_sleep, NULL);
  usleep(20000);
}

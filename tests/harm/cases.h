/* Ordinary programs that an allocator could harm. Each case is one, and runs in a process of its own; it passes if it
 * returns. They use nothing but libc, so that they can be linked in every way and also run with musl. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "process/churn.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { kMiB = 1 << 20, kNobody = 65534 };

/* What a case needs. Where that is missing, it is left out. */
enum Needs {
  kAnyMalloc = 0,
  kArena = 1,       /* it promises more than glibc does */
  kHelper = 2,      /* arena in a dynamic program, where it sees the threads start */
  kUnchecked = 4,   /* no quarantine */
  kThreadHeaps = 8, /* tiered or per-thread */
  kRoot = 16,
};

struct Case {
  const char* name;
  int needs;
  const char* setting; /* NAME=VALUE, or empty */
  void (*run)(void);
};

void add_case(struct Case added);

#define CASE(name, needs, setting)                            \
  static void name(void);                                     \
  __attribute__((constructor)) static void add_##name(void) { \
    const struct Case added = {#name, needs, setting, name};  \
    add_case(added);                                          \
  }                                                           \
  static void name(void)

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* ---- The running case (runner.c) ---- */

bool has(int needs);
__attribute__((noreturn)) void skip_because(const char* reason);

/* Executes the case anew, unless this is already its second life. */
void start_again_after(void (*prepare)(void));

/* ---- What cases share (tools.c) ---- */

double seconds(void);
void sleep_for(double time);

/* For a condition that must come true. The runner ends a case that waits for ever. */
#define AWAIT(condition) \
  while (!(condition)) sleep_for(0.002)

/* A new block, with every page written. */
void* used(size_t bytes);

/* A list of written blocks, each of which starts with the address of the next. */
void* allocate_list(size_t total_bytes, size_t block_bytes);
void free_list(void* list);

long resident_bytes(void);

/* The threads that have not begun to end. The kernel shows one for a moment after it was joined, but marks it before.
 */
int living_threads(void);

/* Such a thread that is neither the caller nor `known`, or 0. */
pid_t another_thread(pid_t known);

pid_t thread_id(void);

/* A thread that sleeps until it is ended, and never allocates. */
struct Sleeper {
  pthread_t thread;
  pid_t id;
};
struct Sleeper start_sleeper(void);
void end_sleeper(struct Sleeper sleeper);

/* For a thread: makes the heap large enough to be worth tidying. */
void* grow_heap(void* unused);

/* The status, as waitpid() gives it, of a forked child that runs `work`. */
int status_of_child(void (*work)(void));

#ifdef __cplusplus
}
#endif

/* Programs with known behaviour, chosen by the first argument. They are built without frame pointers or -g. */
#include <arena.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

enum { kMiB = 1 << 20 };

/* Each different, so that the compiler keeps them apart. */
NAMED void* planted_leak(void) { return malloc(1024); }
NAMED void* short_lived(void) { return malloc(4000); }
NAMED void* zeroed_leak(void) { return calloc(1, 200); }
NAMED void* aligned_leak(void) { return aligned_alloc(256, 768); }
NAMED void* tiny_leak(void) { return malloc(16); }
NAMED void* at_the_peak(void) { return malloc(kMiB); }
NAMED void* after_the_peak(void) { return malloc(2 * kMiB); }
NAMED void* grown(void* block, size_t size) { return realloc(block, size); }

/* 64 MiB are leaked and 250 freed. */
NAMED void* serve(void* unused) {
  for (int i = 0; i < 65536; ++i) {
    void* request = short_lived();
    planted_leak();
    free(request);
  }
  return unused;
}

static int leak(void) { return serve(NULL) != NULL; }

/* 19, 48 and 40 MiB are live at the end. */
static int other_calls(void) {
  for (int i = 0; i < 100000; ++i) {
    const char* block = zeroed_leak();
    if (block[0] != 0 || block[199] != 0) return 1;
  }
  for (int i = 0; i < 65536; ++i) {
    if ((size_t)aligned_leak() % 256 != 0) return 2;
  }
  char* block = NULL;
  for (size_t size = 10; size <= 40 * kMiB; size *= 2) {
    block = grown(block, size);
    if (size > 10 && block[size / 2 - 1] != 'x') return 3;
    block[size - 1] = 'x';
  }
  return 0;
}

/* 30.5 MiB in 2 million blocks, in little address space. */
static int tiny_blocks(void) {
  const struct rlimit limit = {1000L * kMiB, 1000L * kMiB};
  setrlimit(RLIMIT_AS, &limit);
  for (int i = 0; i < 2000000; ++i) {
    if (tiny_leak() == NULL) return 1;
  }
  return 0;
}

/* 4 times 64 MiB, while signals arrive. */
static int threads(void) {
  const struct itimerval often = {{0, 10000}, {0, 1000}};
  setitimer(ITIMER_PROF, &often, NULL);
  pthread_t handles[4];
  for (int i = 0; i < 4; ++i) pthread_create(&handles[i], NULL, serve, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(handles[i], NULL);
  const struct itimerval never = {{0, 0}, {0, 0}};
  return setitimer(ITIMER_PROF, &never, NULL);
}

static int children(void) {
  if (fork() == 0) exit(0);
  if (fork() == 0) execl("/proc/self/exe", "subject", "wander", NULL);
  while (wait(NULL) > 0) {
  }
  return 0;
}

static int wander(void) {
  for (char** entry = environ; *entry != NULL; ++entry) memset(*entry, 'x', strlen(*entry));
  return chdir("/");
}

static int on_request(void) {
  leak();
  const int refused = arena_profile_write("missing/file") == -1 && errno == ENOENT;
  _exit(!refused || arena_profile_write("named") != 0 || arena_profile_write(NULL) != 0);
}

/* Exits, without a profile of its own, at the end of its input. */
static int idle(void) {
  leak();
  puts("ready");
  fflush(stdout);
  char byte = 0;
  _exit(read(STDIN_FILENO, &byte, 1) != 0);
}

/* At the peak, 64 MiB of the leak and 100 more are live. Then come 40, in each of three cycles. */
static int peak(void) {
  void* blocks[100];
  leak();
  for (int i = 0; i < 100; ++i) blocks[i] = at_the_peak();
  for (int i = 0; i < 100; ++i) free(blocks[i]);
  for (int cycle = 0; cycle < 3; ++cycle) {
    for (int i = 0; i < 20; ++i) blocks[i] = after_the_peak();
    for (int i = 0; i < 20 && cycle < 2; ++i) free(blocks[i]);
  }
  return 0;
}

/* Three times up to 105 MiB and down again, in blocks that are all sampled. */
static int cycles(void) {
  void* blocks[105];
  for (int cycle = 0; cycle < 3; ++cycle) {
    for (int i = 0; i < 105; ++i) blocks[i] = at_the_peak();
    for (int i = 0; i < 105; ++i) free(blocks[i]);
  }
  return 0;
}

static int dump_then_fork(void) {
  raise(SIGUSR2);
  raise(SIGUSR2);
  if (fork() == 0) _exit(raise(SIGUSR2));
  return wait(NULL) < 0;
}

/* No file can grow once the first profiles are written. */
static int disk_fills(void) {
  leak();
  if (raise(SIGUSR2) != 0 || arena_profile_write("named") != 0) return 1;
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
  return raise(SIGUSR2) != 0 || arena_profile_write("named") != -1 || errno != EFBIG;
}

static pthread_barrier_t switched;

static void* leak_before_and_after(void* unused) {
  for (int i = 0; i < 100000; ++i) zeroed_leak();
  pthread_barrier_wait(&switched);
  pthread_barrier_wait(&switched);
  return serve(unused);
}

/* Only the planted leak, of a thread that already runs, falls in the time when the profile is on. */
static int switch_on_with(int (*switch_on)(void)) {
  pthread_t thread;
  pthread_barrier_init(&switched, NULL, 2);
  pthread_create(&thread, NULL, leak_before_and_after, NULL);
  pthread_barrier_wait(&switched);
  if (switch_on() != 0) return 1;
  pthread_barrier_wait(&switched);
  pthread_join(thread, NULL);
  if (arena_set("ARENA_PROFILE_ACTIVE", "off") != 0) return 2;
  for (int i = 0; i < 65536; ++i) aligned_leak();
  return 0;
}

static int raise_signal(void) { return raise(SIGUSR2); }
static int set_active(void) { return arena_set("ARENA_PROFILE_ACTIVE", "on"); }
static int set_file(void) { return arena_set("ARENA_PROFILE", "heap"); }
static int set_rate(void) { return arena_set("ARENA_PROFILE_RATE", "512K"); }
static int by_signal(void) { return switch_on_with(raise_signal); }
static int by_file(void) { return switch_on_with(set_file); }
static int by_rate(void) { return switch_on_with(set_rate); }
static int by_call(void) { return switch_on_with(set_active) || arena_profile_write("heap.named") != 0; }

static int monitor(void) {
  leak();
  printf("%zu\n", mallinfo2().uordblks / kMiB);
  return 0;
}

int main(int count, char** arguments) {
  static const struct {
    const char* name;
    int (*run)(void);
  } programs[] = {{"leak", leak},
                  {"other_calls", other_calls},
                  {"tiny_blocks", tiny_blocks},
                  {"threads", threads},
                  {"children", children},
                  {"wander", wander},
                  {"idle", idle},
                  {"on_request", on_request},
                  {"monitor", monitor},
                  {"peak", peak},
                  {"cycles", cycles},
                  {"dump_then_fork", dump_then_fork},
                  {"disk_fills", disk_fills},
                  {"by_signal", by_signal},
                  {"by_file", by_file},
                  {"by_rate", by_rate},
                  {"by_call", by_call}};
  for (size_t i = 0; count == 2 && i < sizeof programs / sizeof *programs; ++i) {
    if (strcmp(arguments[1], programs[i].name) == 0) return programs[i].run();
  }
  return 64;
}

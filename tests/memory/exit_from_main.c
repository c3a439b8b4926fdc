/* Gets the helper thread started and gives it work, then ends both threads of its own. */
#include <sys/stat.h>

#include "../process/churn.h"

static pthread_barrier_t step;

static void* allocate_and_wait(void* unused) {
  free(malloc(1));
  pthread_barrier_wait(&step);
  pthread_barrier_wait(&step);
  return unused;
}

static void at_exit(void) { puts("exit handlers ran"); }

/* The directory has two links, and one more for each thread. */
static int thread_count(void) {
  struct stat tasks;
  CHECK(stat("/proc/self/task", &tasks) == 0);
  return (int)tasks.st_nlink - 2;
}

int main(void) {
  enum { kBlocks = 100000, kSize = 512 };
  static void* blocks[kBlocks];
  CHECK(atexit(at_exit) == 0 && pthread_barrier_init(&step, NULL, 2) == 0);
  start(allocate_and_wait, NULL);
  pthread_barrier_wait(&step);
  for (int i = 0; i < kBlocks; ++i) blocks[i] = memset(malloc(kSize), 1, kSize);
  printf("%d threads\n", thread_count());
  for (int i = 0; i < kBlocks; ++i) free(blocks[i]);
  pthread_barrier_wait(&step);
  pthread_exit(NULL);
}

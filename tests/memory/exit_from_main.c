/* Gets the helper thread started and gives it work, then ends the only thread of its own. */
#include <sys/stat.h>

#include "../process/churn.h"

static void* do_nothing(void* unused) { return unused; }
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
  CHECK(atexit(at_exit) == 0 && pthread_join(start(do_nothing, NULL), NULL) == 0);
  while (thread_count() > 1) usleep(1000);
  for (int i = 0; i < kBlocks; ++i) blocks[i] = memset(malloc(kSize), 1, kSize);
  printf("%d threads\n", thread_count());
  for (int i = 0; i < kBlocks; ++i) free(blocks[i]);
  pthread_exit(NULL);
}

// A worker has built 100 MiB of objects, and is busy when the program forks. The child frees them all and trims.
#include <malloc.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "cliff.h"

enum { kForks = 20, kStuckMib = 50, kHighestStatus = 255 };

static void* cache[400000];
static sem_t built;

static void* work(void* unused) {
  for (long i = 0; i < COUNT(cache); i++) cache[i] = allocate_touched(256);
  sem_post(&built);
  for (void* batch[2000];;) {
    for (long i = 0; i < COUNT(batch); i++) batch[i] = malloc(16 + random_below(3000));
    for (long i = 0; i < COUNT(batch); i++) free(batch[i]);
  }
  return unused;
}

// The child gives the figure as its exit status.
static long mib_kept_by_a_child(void) {
  if (fork() == 0) {
    for (long i = 0; i < COUNT(cache); i++) free(cache[i]);
    malloc_trim(0);
    const long kept = resident_mib();
    _exit(kept < kHighestStatus ? (int)kept : kHighestStatus);
  }
  int status = 0;
  require(wait(&status) > 0 && WIFEXITED(status), "a child did not exit");
  return WEXITSTATUS(status);
}

int main(void) {
  sem_init(&built, 0, 0);
  start_thread(work, NULL);
  sem_wait(&built);
  long most = 0;
  long stuck = 0;
  for (long i = 0; i < kForks; i++) {
    usleep(10000);
    const long kept = mib_kept_by_a_child();
    if (kept > most) most = kept;
    stuck += kept > kStuckMib;
  }
  printf("%ld MiB in the largest child, %ld of %d keep over %d\n", most, stuck, kForks, kStuckMib);
}

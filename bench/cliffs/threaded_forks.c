// A program whose threads have allocated forks children that end at once. Arguments: threads.
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cliff.h"

enum { kForks = 300 };

static sem_t served;

static void* serve(void* unused) {
  for (long i = 0; i < 300; i++) {
    void* block = allocate_touched(16 + random_below(2000));
    if (i % 3 != 0) free(block);
  }
  sem_post(&served);
  return allocate_and_sleep(unused);
}

struct Cost {
  double seconds;
  double faults;
};

// Of this process and its children.
static struct Cost cost_so_far(void) {
  struct rusage own;
  struct rusage children;
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  const long seconds = children.ru_utime.tv_sec + children.ru_stime.tv_sec;
  const long microseconds = children.ru_utime.tv_usec + children.ru_stime.tv_usec;
  return (struct Cost){process_seconds() + (double)seconds + (double)microseconds / 1e6,
                       (double)(own.ru_minflt + children.ru_minflt)};
}

int main(int argc, char** argv) {
  sem_init(&served, 0, 0);
  for (long left = argument(argc, argv, 1, 16); left > 0; left--) {
    start_thread(serve, NULL);
    sem_wait(&served);
  }
  const struct Cost before = cost_so_far();
  for (long i = 0; i < kForks; i++) {
    if (fork() == 0) _exit(0);
    require(wait(NULL) > 0, "cannot fork");
  }
  const struct Cost after = cost_so_far();
  printf("%.0f us a fork, %.1f faults a fork\n", (after.seconds - before.seconds) * 1e6 / kForks,
         (after.faults - before.faults) / kForks);
}

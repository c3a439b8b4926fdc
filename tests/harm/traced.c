/* traced [threads [rescheduled]]: uses the heap in every way, and makes no system call of its own but to start and join
 * threads, and to change how they are scheduled. */
#include <malloc.h>
#include <sched.h>

#include "harm/cases.h"

static void* work(void* unused) {
  churn();
  free(calloc(1, 4 * kMiB));
  free(realloc(realloc(used(kMiB), 300 * kMiB), 600 * kMiB));
  free_list(allocate_list(64 * kMiB, 1000));
  malloc_trim(0);
  return unused;
}

static void* free_handed_list(void* list) {
  free_list(list);
  return work(NULL);
}

static void reschedule(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
}

int main(int count, char** arguments) {
  (void)arguments;
  if (count > 2) reschedule();
  if (count > 1) CHECK(pthread_join(start(free_handed_list, allocate_list(8 * kMiB, 300)), NULL) == 0);
  work(NULL);
  return 0;
}

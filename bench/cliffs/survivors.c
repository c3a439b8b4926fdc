// Eight threads in turn build 96 MiB and sleep. The main thread frees all but one block in 32 of each.
#include <semaphore.h>

#include "cliff.h"

static void* blocks[96 * MiB / 64];
static sem_t built;

static void* build(void* unused) {
  for (long i = 0; i < COUNT(blocks); i++) blocks[i] = allocate_touched(64);
  sem_post(&built);
  return allocate_and_sleep(unused);
}

int main(void) {
  sem_init(&built, 0, 0);
  for (long turn = 0; turn < 8; turn++) {
    start_thread(build, NULL);
    sem_wait(&built);
    for (long i = 0; i < COUNT(blocks); i++) {
      if (i % 32 != 0) free(blocks[i]);
    }
  }
  sleep(3);
  printf("%ld MiB resident for 24 live\n", resident_mib());
}

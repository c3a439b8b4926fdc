// Each thread of a pool serves one request of mixed blocks, keeps one in 50 and sleeps. Arguments: threads, blocks.
#include <semaphore.h>

#include "cliff.h"

static long count;
static sem_t served;

static void* serve(void* unused) {
  void** blocks = calloc(count, sizeof *blocks);
  for (long i = 0; i < count; i++) blocks[i] = allocate_touched(16 + random_below(32 << i % 8));
  for (long i = 0; i < count; i++) {
    if (i % 50 != 0) free(blocks[i]);
  }
  free(blocks);
  sem_post(&served);
  return allocate_and_sleep(unused);
}

int main(int argc, char** argv) {
  const long threads = argument(argc, argv, 1, 500);
  count = argument(argc, argv, 2, 300);
  sem_init(&served, 0, 0);
  for (long i = 0; i < threads; i++) {
    start_thread(serve, NULL);
    sem_wait(&served);
  }
  printf("%ld MiB at the peak\n", peak_mib());
}

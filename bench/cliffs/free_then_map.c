// A threaded program frees 500 MiB, and at once maps as much for something else.
#include <sys/mman.h>

#include "cliff.h"

static void* blocks[500];

int main(void) {
  start_a_sleeper();
  for (long i = 0; i < COUNT(blocks); i++) blocks[i] = allocate_touched(MiB);
  for (long i = 0; i < COUNT(blocks); i++) free(blocks[i]);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  if (mmap(NULL, COUNT(blocks) * MiB, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
  printf("%ld MiB at the peak\n", peak_mib());
}

// 300 buffers of 1 MB are filled and freed. One in three had a key locked in memory, and is freed as it is.
#include <malloc.h>
#include <sys/mman.h>

#include "cliff.h"

static void* buffers[300];

int main(void) {
  for (long i = 0; i < COUNT(buffers); i++) {
    buffers[i] = allocate_touched(1000000);
    if (i % 3 == 0) require(mlock(buffers[i], 32) == 0, "cannot lock 400 KiB");
  }
  for (long i = COUNT(buffers); i-- > 0;) free(buffers[i]);
  malloc_trim(0);
  printf("%ld MiB resident\n", resident_mib());
}

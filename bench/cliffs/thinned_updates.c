// One block in 256 survives, the rest goes back in a trim, and each survivor is then replaced 300 times.
#include <malloc.h>

#include "cliff.h"

enum { kBytes = 256, kOneIn = 256, kRounds = 300 };

static void* blocks[1 << 20];

int main(void) {
  for (long i = 0; i < COUNT(blocks); i++) blocks[i] = allocate_touched(kBytes);
  for (long i = 0; i < COUNT(blocks); i++) {
    if (i % kOneIn != 0) free(blocks[i]);
  }
  malloc_trim(0);
  const long thinned = resident_mib();
  for (long round = 0; round < kRounds; round++) {
    for (long i = 0; i < COUNT(blocks); i += kOneIn) {
      free(blocks[i]);
      blocks[i] = allocate_touched(kBytes);
    }
  }
  malloc_trim(0);
  printf("%ld MiB in the end, %ld before the updates\n", resident_mib(), thinned);
}

// A monitor calls mallinfo2 and malloc_trim, with 1,000 sleeping threads and 256 MiB live.
#include <malloc.h>

#include "cliff.h"

enum { kPolls = 100 };

static void* settle(void* unused) {
  for (long i = 0; i < 300; i++) malloc(16 + i);
  return allocate_and_sleep(unused);
}

int main(void) {
  for (long i = 0; i < 1000; i++) start_thread(settle, NULL);
  for (long i = 0; i < 256 * MiB / 200; i++) allocate_touched(200);
  sleep(1);
  const double began = processor_seconds();
  for (long i = 0; i < kPolls; i++) {
    mallinfo2();
    free(malloc(100));
    malloc_trim(0);
  }
  printf("%.0f us for the two\n", (processor_seconds() - began) * 1e6 / kPolls);
}

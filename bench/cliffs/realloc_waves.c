// Waves of 16 short threads each double five buffers from 4 KiB to 16 MiB by realloc, and clear them.
#include "cliff.h"

enum { kThreads = 16, kBuffers = 5 };

static void* grow_buffers(void* unused) {
  for (long i = 0; i < kBuffers; i++) {
    char* buffer = NULL;
    for (long had = 0, bytes = 4096; had < 16 * MiB; had = bytes, bytes *= 2) {
      char* longer = realloc(buffer, bytes);
      memset(longer + had, 0, bytes - had);
      buffer = longer;
    }
    free(buffer);
  }
  return unused;
}

int main(void) {
  long waves = 0;
  for (; process_seconds() < 0.5; waves++) {
    pthread_t threads[kThreads];
    for (long i = 0; i < kThreads; i++) threads[i] = start_thread(grow_buffers, NULL);
    for (long i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
  }
  printf("%.0f us a buffer\n", process_seconds() * 1e6 / (double)(waves * kThreads * kBuffers));
}

// One buffer grows to 200 MiB by realloc and is freed, eight times.
#include "cliff.h"

int main(void) {
  const long step = 200 * MiB / 256;
  for (long round = 0; round < 8; round++) {
    char* buffer = NULL;
    for (long i = 0; i < 256; i++) {
      char* grown = realloc(buffer, (i + 1) * step);
      touch(grown + i * step, step);
      buffer = grown;
    }
    free(buffer);
  }
  printf("%ld MiB at the peak\n", peak_mib());
}

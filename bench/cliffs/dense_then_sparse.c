// A buffer of 128 MiB is filled three times. Then a zeroed one of that size is barely used, many times.
#include "cliff.h"

enum { kRounds = 200 };

int main(void) {
  for (long i = 0; i < 3; i++) free(allocate_touched(128 * MiB));
  const double began = processor_seconds();
  for (long round = 0; round < kRounds; round++) {
    char* cells = calloc(128, MiB);
    for (long i = 0; i < 16; i++) cells[random_below(128 * MiB)]++;
    free(cells);
  }
  printf("%.0f us a round\n", (processor_seconds() - began) * 1e6 / kRounds);
}

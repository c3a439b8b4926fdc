// A threaded program makes 2,000 zeroed tables of 512 KiB, writes two bytes in each, drops them, and repeats.
#include "cliff.h"

static char* tables[2000];

int main(void) {
  start_a_sleeper();
  for (long round = 0; round < 4; round++) {
    for (long i = 0; i < COUNT(tables); i++) {
      tables[i] = calloc(1, MiB / 2);
      tables[i][0] = tables[i][MiB / 4] = 1;
    }
    for (long i = 0; i < COUNT(tables); i++) free(tables[i]);
  }
  printf("%ld MiB at the peak\n", peak_mib());
}

/* Allocates one block, and prints how many KiB of the process are resident, files included. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  free(malloc(100));
  char line[256];
  long kib = 0;
  FILE* totals = fopen("/proc/self/smaps_rollup", "r"); /* `status` is off by a batch of pages for each core */
  while (totals != NULL && fgets(line, sizeof line, totals) != NULL) {
    if (sscanf(line, "Rss: %ld", &kib) == 1) return printf("%ld\n", kib) < 0;
  }
  return 1;
}

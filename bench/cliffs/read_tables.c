// Ten zeroed tables of 40 MiB are read all over, and written once in each MiB.
#include "cliff.h"

int main(void) {
  for (long table = 0; table < 10; table++) {
    volatile char* cells = calloc(40, MiB);
    for (long at = 0; at < 40 * MiB; at += 4096) (void)cells[at];
    for (long at = 0; at < 40 * MiB; at += MiB) cells[at] = 1;
  }
  printf("%ld MiB resident\n", resident_mib());
}

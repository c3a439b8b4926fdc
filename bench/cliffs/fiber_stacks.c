// 600 stacks of 4 MiB with their top 8 KiB in use, and a full buffer of 2 MiB for every eight.
#include "cliff.h"

int main(void) {
  for (long i = 0; i < 600; i++) {
    if (i % 8 == 0) allocate_touched(2 * MiB);
    char* stack = malloc(4 * MiB);
    touch(stack + 4 * MiB - 8192, 8192);
  }
  printf("%ld MiB resident\n", resident_mib());
}

// A threaded program frees most blocks of a large heap, and goes on making small calls. Arguments: MiB.
#include "cliff.h"

int main(int argc, char** argv) {
  const long count = argument(argc, argv, 1, 1000) * MiB / 1024;
  void** blocks = calloc(count, sizeof *blocks);
  start_a_sleeper();
  for (long i = 0; i < count; i++) blocks[i] = allocate_touched(1024);
  for (long i = 0; i < count; i++) {
    if (i % 12 != 0) free(blocks[i]);
  }
  double worst = 0;
  for (const double end = wall_seconds() + 2.5; wall_seconds() < end; usleep(200)) {
    const double began = processor_seconds();
    free(malloc(32));
    const double taken = processor_seconds() - began;
    if (taken > worst) worst = taken;
  }
  printf("%.2f ms of processor time in the slowest call\n", worst * 1e3);
}

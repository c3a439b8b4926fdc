// One thread allocates, touches and frees the same batch, over and over. Arguments: bytes, MiB.
#include "cliff.h"

enum { kRounds = 300 };

int main(int argc, char** argv) {
  const long bytes = argument(argc, argv, 1, 100000);
  const long count = argument(argc, argv, 2, 150) * MiB / bytes;
  void** blocks = calloc(count, sizeof *blocks);
  const double began = processor_seconds();
  for (long round = 0; round < kRounds; round++) {
    for (long i = 0; i < count; i++) blocks[i] = allocate_touched(bytes);
    for (long i = 0; i < count; i++) free(blocks[i]);
  }
  printf("%.2f ms a round\n", (processor_seconds() - began) * 1e3 / kRounds);
}

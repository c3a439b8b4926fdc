// A request allocates a few hundred blocks and frees them all, over and over. Arguments: bytes, blocks.
#include "cliff.h"

int main(int argc, char** argv) {
  const long bytes = argument(argc, argv, 1, 32);
  const long count = argument(argc, argv, 2, 800);
  const long rounds = 1 + (1L << 32) / (count * (bytes + 200));
  void** blocks = calloc(count, sizeof *blocks);
  const double began = processor_seconds();
  for (long round = 0; round < rounds; round++) {
    for (long i = 0; i < count; i++) blocks[i] = allocate_touched(bytes);
    for (long i = 0; i < count; i++) free(blocks[i]);
  }
  printf("%.1f ns a block\n", (processor_seconds() - began) * 1e9 / (double)(rounds * count));
}

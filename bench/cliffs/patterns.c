// One thread holds more blocks than an allocator's cache does. Arguments: 0 to allocate them all and free them all or 1
// to replace them at random, bytes, blocks.
#include "cliff.h"

enum { kBlocksInAll = 20000000 };

static void allocate_and_free(void** blocks, long count, long bytes) {
  for (long i = 0; i < count; i++) blocks[i] = allocate_touched(bytes);
  for (long i = 0; i < count; i++) free(blocks[i]);
}

static void replace_at_random(void** blocks, long count, long bytes) {
  for (long i = 0; i < count; i++) {
    void** chosen = &blocks[quick_random_below(count)];
    free(*chosen);
    *chosen = allocate_touched(bytes / 2 + quick_random_below(bytes));
  }
}

int main(int argc, char** argv) {
  const long at_random = argument(argc, argv, 1, 0);
  const long bytes = argument(argc, argv, 2, 200);
  const long count = argument(argc, argv, 3, 20000);
  require(count >= 1 && count <= kBlocksInAll, "it takes from 1 to 20000000 blocks");
  const long rounds = kBlocksInAll / count;
  void** blocks = calloc(count, sizeof *blocks);
  for (long round = 0; round < rounds; round++) {
    if (at_random) {
      replace_at_random(blocks, count, bytes);
    } else {
      allocate_and_free(blocks, count, bytes);
    }
  }
  printf("%.2f ns a block\n", processor_seconds() * 1e9 / (double)(rounds * count));
}

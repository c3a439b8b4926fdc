// A quarter of a heap is freed at random. A child of fork then makes and fills short-lived blocks of the same size.
// Arguments: blocks at a time, bytes.
#include <sys/resource.h>
#include <sys/wait.h>

#include "cliff.h"

enum { kHeapBytes = 128 * MiB, kBlocksInAll = 5000000 };

// Each fault of the child is taken to copy a page.
static long copied_mib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt * getpagesize() / MiB;
}

int main(int argc, char** argv) {
  const long batch = argument(argc, argv, 1, 1);
  const long bytes = argument(argc, argv, 2, 1000);
  require(bytes >= 1 && batch >= 1 && batch <= kHeapBytes / bytes, "the blocks at a time must fit in 128 MiB");
  const long count = kHeapBytes / bytes;
  const long rounds = (kBlocksInAll + batch - 1) / batch;
  void** blocks = malloc(count * sizeof *blocks);
  for (long i = 0; i < count; i++) blocks[i] = memset(malloc(bytes), 1, bytes);
  for (long i = 0; i < count; i++) {
    if (random_below(4) == 0) free(blocks[i]);
  }
  int status = 0;
  if (fork()) return wait(&status) < 0 || status != 0;

  for (long round = 0; round < rounds; round++) {
    for (long i = 0; i < batch; i++) blocks[i] = memset(malloc(bytes), (int)round, bytes);
    for (long i = 0; i < batch; i++) free(blocks[i]);
  }
  printf("%.1f ns a block, %ld MiB copied\n", processor_seconds() * 1e9 / (double)(rounds * batch), copied_mib());
}

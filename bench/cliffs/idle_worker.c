// A worker with one thread does a few large jobs and waits, as a database's backend does.
// Arguments: jobs, MiB (up to 1024).
#include "cliff.h"

static void* blocks[256];

int main(int argc, char** argv) {
  const long jobs = argument(argc, argv, 1, 4);
  const long count = argument(argc, argv, 2, 100) / 4;
  if (count > COUNT(blocks)) {
    fprintf(stderr, "%s: a job takes 1024 MiB at most\n", argv[0]);
    return 2;
  }
  for (long job = 0; job < jobs; job++) {
    for (long i = 0; i < count; i++) blocks[i] = allocate_touched(4 * MiB);
    for (long i = 0; i < count; i++) free(blocks[i]);
  }
  sleep(3);
  printf("%ld MiB resident while idle\n", resident_mib());
}

// A worker with one thread serves heavy requests back to back, each of which builds and drops 130 MiB, and then waits.
// Arguments: requests, ms of other work in each.
#include "cliff.h"

static void* nodes[1 << 19];

int main(int argc, char** argv) {
  for (long left = argument(argc, argv, 1, 12); left > 0; left--) {
    for (long i = 0; i < COUNT(nodes); i++) nodes[i] = allocate_touched(250);
    usleep((useconds_t)argument(argc, argv, 2, 500) * 1000);
    for (long i = 0; i < COUNT(nodes); i++) free(nodes[i]);
  }
  printf("%ld MiB resident while idle\n", resident_mib());
}

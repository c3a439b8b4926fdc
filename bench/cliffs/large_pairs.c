// A large scratch buffer is allocated for the worst case, barely used and freed, over and over. Arguments: MiB.
#include "cliff.h"

static long bytes;

static void use_scratch(void) { free(touch(malloc(bytes), 1)); }

int main(int argc, char** argv) {
  bytes = argument(argc, argv, 1, 20) * MiB;
  require(bytes > 0, "a buffer has 1 MiB or more");
  printf("%.0f ns a pair\n", seconds_each(use_scratch) * 1e9);
}

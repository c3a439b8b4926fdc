// A library asks for huge pages on its arrays of 10 MiB, as NumPy does, and frees them. Buffers that are barely used
// come next. Arguments: buffers, KiB each.
#include <sys/mman.h>

#include "cliff.h"

static char* arrays[25];

int main(int argc, char** argv) {
  for (long i = 0; i < COUNT(arrays); i++) {
    arrays[i] = malloc(10 * MiB);
    const long skipped = 4096 - (long)((uintptr_t)arrays[i] % 4096);
    madvise(arrays[i] + skipped, 10 * MiB - skipped, MADV_HUGEPAGE);
    touch(arrays[i], 10 * MiB);
    allocate_touched(100L * 1024);
  }
  for (long i = 0; i < COUNT(arrays); i++) free(arrays[i]);
  for (long left = argument(argc, argv, 1, 900); left > 0; left--)
    touch(malloc(argument(argc, argv, 2, 256) * 1024), 1);
  printf("%ld MiB resident\n", resident_mib());
}
